//! The tooldef command line.

//! Compiles tooldef definition files.

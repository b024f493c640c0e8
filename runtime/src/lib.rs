//! The catalog of tools and the path that every call takes.

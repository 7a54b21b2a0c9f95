mod format;
mod store;

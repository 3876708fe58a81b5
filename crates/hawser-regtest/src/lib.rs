//! A validating regtest chain and real LDK nodes in one process.

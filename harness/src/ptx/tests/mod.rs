//! Tests of the evaluator on small kernels.

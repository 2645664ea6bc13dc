"""Portable predictors: the compiler, its bytecode, and the reference interpreter.

docs/prediction.md says what compiles, and docs/bytecode.md specifies the result.
"""

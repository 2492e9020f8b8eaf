// Package changelog has the kernels whose results update: aggregates without a window, Top-N, deduplication and OVER.
// Each emits a changelog, in which a row may retract an earlier one, and can read one. The regular join, which also
// does, is in package join.
package changelog

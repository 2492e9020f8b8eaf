// Package expr is the layer that computes values from rows. Its subpackages are:
//
//   - function, the registry of scalar functions and operators, with their vector kernels;
//   - agg, the same for aggregates;
//   - tree, the typed form of an expression while a script compiles;
//   - eval, which checks the CEL text of a finished plan and runs it over blocks;
//   - tablefunc, which runs users' table functions, data sources and operators.
//
// The layer may import internal/data, internal/diag and internal/extension. Only tablefunc imports internal/connector,
// to register a user's data source there. The layer knows nothing of the script's syntax, of plans or of Beam.
package expr

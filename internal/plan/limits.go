package plan

// Limits of a plan. The analyzer names the place in a script that passes one.
const (
	MaxOperators  = 2000
	MaxShards     = 1024   // PARALLEL
	MaxOverlap    = 10_000 // batches that hold one row
	MaxWindowRows = 1_000_000_000
	MaxWindowDays = 365_250
)

// maxWork is the budget for checking a plan's CEL with eval.Scope.Verify. It is several times what the analyzer lets a
// script have, since the optimizer may copy an expression.
const maxWork = 1_000_000

// Limits that keep a wrong plan from taking long to refuse. An operator may have the columns of several streams, and more of its own.
const (
	maxColumns     = 1 << 15
	maxTransitions = 1 << 15
)

// maxFunctions bounds the uses of users' functions in a plan. The analyzer's limit on a script's size stays below it.
const maxFunctions = 10_000

// Package kernel defines what the code of an operator looks like. A kernel without state is a Map. One that needs its
// rows in the stream's order is an Ordered, and is built from a Spec. Both write to an Output.
//
// Every result has a block.Place, which must not depend on how the job was split. Three words recur:
//
//   - The cause of a result is the input row, or the moment, that led to it. A result takes its cause's place, and
//     adds to the tail if the cause has several.
//   - An update is one change of a window: a row arrives, rows expire, or a batch closes.
//   - An emission is the results of one update. DISTINCT, ORDER BY and LIMIT act inside it.
package kernel

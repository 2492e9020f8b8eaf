// Package rank sorts, limits and numbers rows that will never be retracted: the rows of one emission, of a closed
// window, of a stream in the order of time, or the final rows of a result. A Top-N that updates is in package changelog.
package rank

// Package state has the data structures in which kernels keep their state.
//
// They avoid an allocation for each key or row. A Table gives each key a small number, a Store gives each row a
// numbered slot, and everything else is slices that are indexed by those numbers.
package state

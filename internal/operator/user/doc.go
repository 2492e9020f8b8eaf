// Package user runs the operators that a program has written in Go, with or without state.
package user

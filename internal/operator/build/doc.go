// Package build chooses and builds the kernel of an operator that keeps state. It is the one place that knows every
// family of kernels, so their tests of saved state are here too.
package build

// Package stateless has the kernels that handle each block alone: filters, projections, the setting of rows' times,
// and the printing of changes.
package stateless

// Package window has the kernels of windows and their aggregates, and of previous().
//
// A window is periodic if a row's time alone says which batches hold it. Its rows may come in any order, and be
// aggregated before the shuffle: see Periodic. Every other window needs its rows in the stream's order: see
// NewAggregate. Slide, Batcher and Sorter decide when a row leaves a window, for package join too.
package window

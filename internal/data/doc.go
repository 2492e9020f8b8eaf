// Package data is the layer of CQL's types and values, and of how they are held in memory. It has no code of its own.
//
//   - types, identifier and enum name the types, the columns and a plan's constants.
//   - decimal and chrono compute with DECIMALs, dates and times.
//   - block holds rows as column vectors, and encodes and sorts them.
//   - text and jsonscan parse and print values, and gotype converts them to and from Go's.
//   - queue has the containers that kernels share.
//
// These packages may import each other, and internal/diag for the wording of messages. They know nothing of plans, jobs
// or Beam, and open no connection and no file but the time zone database.
package data

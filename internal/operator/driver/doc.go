// Package driver gives a kernel.Ordered its rows in the stream's order.
//
// For bounded input, Run sorts a Shard. For live input, a Buffer holds rows until the watermark passes them, and a
// Journal turns the buffer and its kernel into entries that a runner can store.
package driver

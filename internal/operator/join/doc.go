// Package join has the kernels of joins, which differ in meaning or in what they need of their input:
//
//   - Batch joins each batch of a periodic window with the other side's batch of the same period.
//   - intervalJoin pairs rows whose times are within an interval of each other.
//   - windowJoin joins any other two windows, and says when each pair enters and leaves.
//   - regularJoin is SQL's join, over changelogs. RunHash is its fast path for input that has ended.
//   - combine is COMBINE.
package join

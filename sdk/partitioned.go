package sdk

import (
	"context"
	"reflect"
	"time"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/partitioned"
)

// A PartitionedSource is a log: some partitions, each a sequence of records at growing offsets. A job reads it as it does Kafka.
// Each partition has a watermark of its own, and one that is too far ahead of the others is not read until they catch up.
//
// Its methods are never called concurrently. An error or a panic fails the job.
type PartitionedSource interface {
	// Partitions returns how many there are. They are numbered from 0, and more may come while the job runs.
	Partitions(ctx context.Context) (int, error)
	// Read returns some of the records of a partition from an offset on, in order. It must not wait for more:
	// returning none says that the partition has been read to its end for now. The job keeps the records that it is given.
	Read(ctx context.Context, partition int, from int64) ([]Record, error)
	Close() error
}

// A Record is one entry of a [PartitionedSource].
type Record struct {
	// Offset is at least 0, and grows within a partition. There may be gaps.
	Offset int64
	// Time is the row's time, unless the stream has an event.time. The zero Time stands for the time of reading.
	Time time.Time
	// Value is what the stream's SERDE decodes, and Key is for the stream's key.column. A nil Value is a tombstone.
	Key, Value []byte
}

// A Committer is a [PartitionedSource] that keeps a job's positions, so that the next job resumes where that one stopped.
// A position is committed once every output has the results of the records before it.
type Committer interface {
	// Commit durably replaces the positions of some partitions, and leaves those of the others.
	Commit(ctx context.Context, positions map[int]Position) error
	// Committed returns the last position of each partition that has one. The others are read from offset 0.
	Committed(ctx context.Context) (map[int]Position, error)
}

// A Position is where the next job starts to read a partition.
type Position struct {
	// Offset is that of the first record which it needs. Those before it may be deleted.
	Offset int64
	// State is a short text that tells the next job which results have been written. Keep it as it is.
	// To make a job start somewhere else, give it an Offset with an empty State.
	State string
}

// RegisterPartitionedSource lets scripts write SOURCE name for a live source of type S, which may also be a [Committer].
// Call it from init, so that workers do too.
//
// The fields of the struct Config are the source's PROPERTIES, as for a factory of [RegisterFunction]. A worker calls open
// for each stream, once to read and once more if S commits, and again after a failure. The context is only for opening.
//
// If registration fails, a script that uses the name gets the same error.
func RegisterPartitionedSource[S PartitionedSource, Config any](name string, open func(context.Context, Config) (S, error)) error {
	user, err := newUser[[]byte, Config](open == nil, records...)
	return partitioned.Add(partitioned.Kind{
		Name: name, User: user, Commits: reflect.TypeFor[S]().Implements(reflect.TypeFor[Committer]()),
		Open: func(ctx context.Context, config reflect.Value) (partitioned.Log, error) {
			source, err := open(ctx, as[Config](config))
			if err != nil {
				return partitioned.Log{}, err
			}
			return logOf(source), nil
		},
	}, err)
}

func logOf(source PartitionedSource) partitioned.Log {
	log := partitioned.Log{Partitions: source.Partitions, Close: source.Close}
	log.Read = func(ctx context.Context, partition int, from int64) ([]message.Message, error) {
		records, err := source.Read(ctx, partition, from)
		messages, now := make([]message.Message, len(records)), time.Now()
		for i, r := range records {
			if r.Time.IsZero() {
				r.Time = now
			}
			messages[i] = message.Message{Position: r.Offset, Time: r.Time.UnixMilli(), Key: r.Key, Value: r.Value}
		}
		return messages, err
	}
	committer, commits := source.(Committer)
	if !commits {
		return log
	}
	log.Commit = func(ctx context.Context, offsets map[int]live.Offset) error {
		positions := map[int]Position{}
		for partition, offset := range offsets {
			positions[partition] = Position(offset)
		}
		return committer.Commit(ctx, positions)
	}
	log.Committed = func(ctx context.Context) (map[int]live.Offset, error) {
		positions, err := committer.Committed(ctx)
		offsets := map[int]live.Offset{}
		for partition, position := range positions {
			offsets[partition] = live.Offset(position)
		}
		return offsets, err
	}
	return log
}

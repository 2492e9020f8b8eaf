// Package partitioned reads a user's source that is a log with partitions and offsets, as the built-in brokers are read.
package partitioned

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag/secret"
	"github.com/beamcql/beamcql/internal/extension"
)

// Log is one instance of a user's source. Package sdk describes the functions. Commit and Committed are nil unless it commits.
type Log struct {
	Partitions func(context.Context) (int, error)
	// Read sets each message's Position to its offset.
	Read      func(ctx context.Context, partition int, from int64) ([]message.Message, error)
	Commit    func(context.Context, map[int]live.Offset) error
	Committed func(context.Context) (map[int]live.Offset, error)
	Close     func() error
}

// Kind is what a program has registered.
type Kind struct {
	Name    string
	User    *extension.User
	Commits bool
	// Open takes a value of the user's Config.
	Open func(ctx context.Context, config reflect.Value) (Log, error)
}

// Add lets scripts name a source. With a fault, they get that instead.
func Add(kind Kind, fault error) error {
	if fault == nil && kind.User.Config.ReadsFiles() {
		fault = errors.New("its configuration cannot have the files of ADD FILE")
	}
	return connector.AddSourceWith(kind.Name, kind.User, fault, func() connector.SourceConfig { return &config{kind: &kind} },
		connector.KeyColumn, connector.KeyFormat, connector.KeyInValue, connector.ValueColumn,
		connector.PartitionColumn, connector.OffsetColumn, connector.TimestampColumn)
}

// config is the configuration of one stream.
type config struct {
	connector.UserConfig
	kind *Kind
}

// Endpoint takes two streams with the same properties to commit in the same place.
func (c *config) Endpoint() connector.Endpoint {
	var properties []string
	for _, name := range slices.Sorted(maps.Keys(c.Properties)) {
		if value := c.Properties[name]; !secret.Ref(value).Plain() {
			properties = append(properties, fmt.Sprintf("%s = %q", name, value))
		}
	}
	return connector.Endpoint{
		Position:  c.kind.Name + ", partition {split}, offset {position}",
		CommitsTo: fmt.Sprintf("the positions of %s (%s)", c.kind.Name, strings.Join(properties, ", ")),
	}
}

func (c *config) Traits() connector.SourceTraits {
	return connector.SourceTraits{Records: connector.Messages, Polled: true, Live: true, Timestamps: true, Commits: c.kind.Commits}
}

func (*config) Check(types.Schema) error { return nil }

// call runs the user's code. An error or a panic comes back as an error that names the source and shows no secret.
func (c *config) call(code func() error) error {
	return c.kind.User.Config.Conceal(c.Properties, connector.Sources.Users.Call(c.kind.Name, code))
}

func (c *config) openLog(ctx context.Context) (log Log, err error) {
	value, err := c.kind.User.Config.Build(c.Properties, nil)
	if err != nil {
		return Log{}, err
	}
	err = c.call(func() (err error) {
		log, err = c.kind.Open(ctx, value)
		return err
	})
	return log, err
}

// OpenStore is for live.Resumable.
func (c *config) OpenStore(ctx context.Context, spec live.Spec) (live.Store, error) {
	log, err := c.openLog(ctx)
	if err != nil {
		return nil, err
	}
	return &store{config: c, log: log, readOnly: spec.Source.ReadOnly}, nil
}

// store keeps positions through an instance of the source that reads nothing.
type store struct {
	*config
	mutex    sync.Mutex // the user's code need not be safe for concurrent use
	log      Log
	readOnly bool
}

func (s *store) locked(code func() error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.call(code)
}

func (s *store) Load(ctx context.Context) (live.Checkpoint, error) {
	var offsets map[int]live.Offset
	err := s.locked(func() (err error) {
		offsets, err = s.log.Committed(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return live.CheckpointOf(offsets, s.readOnly)
}

func (s *store) Commit(ctx context.Context, checkpoint live.Checkpoint) error {
	if s.readOnly {
		return nil
	}
	offsets := map[int]live.Offset{}
	for partition, position := range checkpoint {
		offsets[partition] = position.Offset()
	}
	return s.locked(func() error { return s.log.Commit(ctx, offsets) })
}

func (s *store) Close() error { return s.locked(s.log.Close) }

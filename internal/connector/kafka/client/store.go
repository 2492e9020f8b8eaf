package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/beamcql/beamcql/internal/connector/kafka"
	"github.com/beamcql/beamcql/internal/connector/live"
)

// store keeps a Position's Resume as the group's offset, where Kafka's tools see it, and all of it in the offset's metadata.
type store struct {
	spec  live.Spec
	admin *kadm.Client
	kafka.Settings
	started bool
}

func openStore(ctx context.Context, s live.Spec) (live.Store, error) {
	client, err := Connect(ctx, settingsOf(s), s.Dir, nil) // the source reports a broker that is down
	if err != nil {
		return nil, err
	}
	return &store{spec: s, admin: kadm.NewClient(client), Settings: settingsOf(s)}, nil
}

// Load commits the start point of a new group, so that a job which fails at once skips nothing when it is run again.
func (s *store) Load(ctx context.Context) (live.Checkpoint, error) {
	if s.Afresh {
		return live.Checkpoint{}, nil
	}
	committed, err := withRetries(ctx, func() (kadm.OffsetResponses, error) {
		committed, err := s.admin.FetchOffsets(ctx, s.Group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return kadm.OffsetResponses{}, nil
		}
		return committed, cmp.Or(err, committed.Error())
	})
	if err != nil {
		return nil, s.fault(err)
	}
	checkpoint, err := s.parse(committed[s.Topic])
	if len(checkpoint) > 0 && (s.FromBeginning || s.FromTimestamp != "") {
		s.spec.Notice(fmt.Sprintf("it starts at the positions of the group %q; fromBeginning and fromTimestamp come first only with resume = false", s.Group))
	}
	if err != nil || len(checkpoint) > 0 {
		return checkpoint, err
	}
	start, err := startPoint(ctx, s.admin, s.spec)
	if err != nil {
		return nil, err
	}
	for partition, offset := range start {
		checkpoint[partition] = live.At(offset)
	}
	s.started = true
	return checkpoint, s.Commit(ctx, checkpoint)
}

// Started implements live.StartingStore.
func (s *store) Started() bool { return s.started }

func (s *store) parse(committed map[int32]kadm.OffsetResponse) (live.Checkpoint, error) {
	offsets := map[int]live.Offset{}
	for partition, c := range committed {
		if c.At >= 0 {
			offsets[int(partition)] = live.Offset{Offset: c.At, State: c.Metadata}
		}
	}
	checkpoint, err := live.CheckpointOf(offsets, s.spec.Source.ReadOnly)
	if err != nil {
		return nil, fmt.Errorf("the group %q, %w", s.Group, err)
	}
	return checkpoint, nil
}

func (s *store) Commit(ctx context.Context, c live.Checkpoint) error {
	if s.spec.Source.ReadOnly {
		return nil
	}
	var all kadm.Offsets
	for partition, position := range c {
		all.Add(kadm.Offset{Topic: s.Topic, Partition: int32(partition), At: position.Resume, LeaderEpoch: -1, Metadata: position.String()})
	}
	_, err := withRetries(ctx, func() (struct{}, error) { return struct{}{}, s.admin.CommitAllOffsets(ctx, s.Group, all) })
	return s.fault(err)
}

func (s *store) fault(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("the brokers at %s deny this client access to the group %q", s.Brokers, s.Group)
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.RebalanceInProgress):
		return hinted(fmt.Errorf("cannot commit, since other consumers are members of the group %q", s.Group), "stop them, or give this stream a groupId of its own")
	}
	return Fault(s.Settings, fmt.Errorf("the group %q: %w", s.Group, err))
}

func (s *store) Close() error {
	s.admin.Close()
	return nil
}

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
	"github.com/beamcql/beamcql/internal/connector/retry"
	"github.com/beamcql/beamcql/internal/data/chrono"
)

// offsets holds an offset for each partition of a topic.
type offsets map[int]int64

// lister is a method of kadm.Client.
type lister func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error)

func list(ctx context.Context, k kafka.Settings, ask lister) (offsets, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	listed, err := ask(ctx, k.Topic)
	err = cmp.Or(err, listed.Error())
	if err == nil && len(listed[k.Topic]) == 0 {
		err = kerr.UnknownTopicOrPartition
	}
	if err != nil {
		return nil, err
	}
	all := offsets{}
	listed.Each(func(o kadm.ListedOffset) { all[int(o.Partition)] = o.Offset })
	return all, nil
}

// isPermanent reports whether a broker has returned an error that a retry would not mend.
func isPermanent(err error) bool {
	refusal, ok := errors.AsType[*kerr.Error](err)
	return ok && !refusal.Retriable
}

// isUnknownTopic reports whether a broker lacks a topic, as one does for a while after its restart.
func isUnknownTopic(err error) bool {
	return errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID)
}

// withRetries calls a broker until it answers or refuses.
func withRetries[T any](ctx context.Context, call func() (T, error)) (answer T, err error) {
	attempt := func() (err error) {
		answer, err = call()
		return err
	}
	err = retry.Do(ctx, attempt, func(err error, _ int) bool { return !isPermanent(err) })
	return answer, err
}

func listWithRetries(ctx context.Context, k kafka.Settings, ask lister) (offsets, error) {
	all, err := withRetries(ctx, func() (offsets, error) { return list(ctx, k, ask) })
	if err != nil {
		return nil, Fault(k, err)
	}
	return all, nil
}

// startPoint returns where a job starts that has no positions.
func startPoint(ctx context.Context, admin *kadm.Client, s live.Spec) (offsets, error) {
	k, ask := settingsOf(s), admin.ListCommittedOffsets
	switch {
	case k.FromTimestamp != "":
		zone, err := chrono.LoadZone(s.Zone)
		if err != nil {
			return nil, err
		}
		from, ok := chrono.ParseTimestamp(k.FromTimestamp, zone)
		if !ok {
			return nil, fmt.Errorf("fromTimestamp %q is no TIMESTAMP", k.FromTimestamp)
		}
		ask = func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
			return admin.ListOffsetsAfterMilli(ctx, max(from, 0), topics...) // less than 0 has other meanings
		}
	case k.FromBeginning || k.Bounded:
		ask = admin.ListStartOffsets
	}
	return listWithRetries(ctx, k, ask)
}

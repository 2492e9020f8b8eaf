package client

import (
	"cmp"
	"context"
	"slices"
	"time"

	cloud "cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/pubsub"
	"github.com/beamcql/beamcql/internal/connector/retry"
)

const (
	// A request ends at so many messages, which is the service's limit, or bytes.
	requestMessages, requestBytes = 1000, 4 << 20
	requestsAtOnce                = 32
	requestTimeout                = time.Minute
)

// producer sends its own requests, since the library's Publisher either gives up on an unavailable service or cannot be
// stopped.
type producer struct {
	settings pubsub.Settings
	client   *cloud.Client
}

// NewProducer is Connect for a sink. A message's key is its ordering key, and its headers are its attributes.
func NewProducer(ctx context.Context, p pubsub.Settings, notice func(string)) (message.Producer, error) {
	client, err := Connect(ctx, p, notice)
	if err != nil {
		return nil, err
	}
	return &producer{p, client}, nil
}

// request is messages that share their ordering key, as the service demands.
type request struct {
	messages []*pubsubpb.PubsubMessage
	bytes    int
}

func (p *producer) Send(ctx context.Context, messages []message.Message) error {
	byKey := map[string][]request{}
	for _, m := range messages {
		key := string(m.Key)
		list := byKey[key]
		if n := len(list); n == 0 || len(list[n-1].messages) == requestMessages || list[n-1].bytes+m.Size() > requestBytes {
			list = append(list, request{})
			byKey[key] = list
		}
		last := &list[len(list)-1]
		last.messages = append(last.messages, &pubsubpb.PubsubMessage{Data: m.Value, OrderingKey: key, Attributes: attributesOf(m.Headers)})
		last.bytes += m.Size()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, r := range byKey[""] {
		group.Go(func() error { return p.publish(ctx, r) })
	}
	delete(byKey, "")
	for _, inOrder := range byKey {
		group.Go(func() (err error) {
			for i := 0; i < len(inOrder) && err == nil; i++ {
				err = p.publish(ctx, inOrder[i])
			}
			return err
		})
	}
	return group.Wait()
}

func attributesOf(headers []message.Header) map[string]string {
	if headers == nil {
		return nil
	}
	attributes := make(map[string]string, len(headers))
	for _, h := range headers {
		attributes[h.Key] = string(h.Value)
	}
	return attributes
}

// transientCodes are those of the failures that a later request may not have.
var transientCodes = []codes.Code{
	codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Aborted, codes.Internal, codes.Unknown, codes.Canceled,
}

func (p *producer) publish(ctx context.Context, r request) error {
	attempt := func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		_, err := p.client.TopicAdminClient.Publish(ctx, &pubsubpb.PublishRequest{Topic: TopicPath(p.settings), Messages: r.messages}, noRetry)
		return err
	}
	err := retry.Do(ctx, attempt, func(err error, _ int) bool { return slices.Contains(transientCodes, status.Code(err)) })
	if err != nil {
		return cmp.Or(ctx.Err(), Fault(p.settings, err))
	}
	return nil
}

func (p *producer) Close() error { return p.client.Close() }

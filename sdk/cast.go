package sdk

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"

	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/translate"
)

// cast is what a pipeline's DoFns say of the scripts in it.
type cast struct {
	configs []job.Config
	owners  []job.Owner
	feeds   []job.Feed
	live    bool
	// foreign means that it has a live source of the program's own, which only cancelling stops.
	foreign bool
}

func castOf(p *beam.Pipeline) (*cast, error) {
	edges, nodes, err := p.Build()
	if err != nil {
		return nil, fmt.Errorf("invalid pipeline: %w", err)
	}
	c := &cast{live: slices.ContainsFunc(nodes, func(n *graph.Node) bool { return !n.Bounded() })}
	for _, edge := range edges {
		if edge.DoFn == nil {
			continue
		}
		if member, ok := edge.DoFn.Recv.(job.Member); ok {
			c.add(member.Config())
			if !member.Config().Live && !edge.Input[0].From.Bounded() {
				return nil, fmt.Errorf("%s: its PCollection may never end; use sdk.Live or sdk.RegisterLiveSource for it", member.Where())
			}
		}
		if owner, ok := edge.DoFn.Recv.(job.Owner); ok {
			c.add(owner.Config())
			c.owners = append(c.owners, owner)
		}
		if feed, ok := edge.DoFn.Recv.(job.Feed); ok {
			c.feeds = append(c.feeds, feed)
		} else if edge.DoFn.IsSplittable() && len(edge.Output) > 0 && !edge.Output[0].To.Bounded() && edge.Input[0].From.Bounded() {
			c.foreign = true
		}
	}
	return c, translate.DeferWholeFiles(edges, c.feeds)
}

func (c *cast) add(config job.Config) {
	c.live = c.live || config.Live
	if !slices.ContainsFunc(c.configs, func(known job.Config) bool { return known.ID == config.ID }) {
		c.configs = append(c.configs, config)
	}
}

func (c *cast) locals() (locals []*job.Local) {
	for _, config := range c.configs {
		locals = append(locals, config.Local())
	}
	return locals
}

func (c *cast) readings() (readings []job.Reading) {
	for _, local := range c.locals() {
		readings = append(readings, local.Readers.Readings()...)
	}
	return readings
}

func (c *cast) cleanUp() (err error) {
	for _, config := range c.configs {
		err = errors.Join(err, config.Local().CloseShared())
		config.Release()
	}
	for _, owner := range c.owners {
		err = errors.Join(err, owner.CleanUp())
	}
	return err
}

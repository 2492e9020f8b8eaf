package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/beamcql/beamcql/internal/connector/live"
)

// pipe follows standard input, or a named pipe, to its end.
type pipe struct {
	tail
	name   string
	chunks chan []byte
	err    error // what ended the input; set before chunks is closed
	stop   context.CancelFunc
}

func openPipe(ctx context.Context, s live.Spec, file File) (live.Source, error) {
	if s.Format.Traits().Container {
		return nil, fmt.Errorf("%s: %w", file.Name, errNotText)
	}
	s.From = nil // a pipe does not repeat what an earlier reader has taken from it
	p := &pipe{tail: tail{Spec: &s}, name: file.Name, chunks: make(chan []byte, 16)}
	s.Found(file.Name)
	ctx, p.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(p.chunks)
		p.err = p.receive(ctx, file)
	}()
	return p, nil
}

// receive may stay blocked in a read after the job has ended, since nothing can interrupt one of standard input.
func (p *pipe) receive(ctx context.Context, file File) (err error) {
	opened, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()
	buffer := make([]byte, 64<<10)
	for {
		n, err := opened.Read(buffer)
		select {
		case p.chunks <- bytes.Clone(buffer[:n]):
		case <-ctx.Done():
			return nil
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (p *pipe) Partitions() ([]live.Partition, error) {
	return []live.Partition{{Name: p.name, CaughtUp: len(p.chunks) == 0 && p.straySince.IsZero()}}, nil
}

func (p *pipe) Poll(ctx context.Context, wait time.Duration, _ map[int]bool) ([]live.Batch, error) {
	chunks, open := live.Receive(ctx, p.chunks, wait, cap(p.chunks))
	if open && len(chunks) == 0 && !p.quoteIsDue() {
		return nil, nil
	}
	batches, err := p.add(bytes.Join(chunks, nil), !open && p.err == nil)
	if !open {
		err = errors.Join(err, p.err)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", p.name, err)
	case !open:
		return batches, io.EOF
	}
	return batches, nil
}

func (p *pipe) Rest() ([]live.Batch, error) {
	batches, err := p.Poll(context.Background(), 0, nil)
	if errors.Is(err, io.EOF) {
		return batches, nil
	} else if err != nil {
		return nil, err
	}
	rest, err := p.finish(p.name)
	return append(batches, rest...), err
}

func (p *pipe) Missing() []string {
	if p.reader == nil {
		return nil
	}
	return p.reader.Missing()
}

// Warnings returns none, since the tail reports its own.
func (p *pipe) Warnings() []string { return nil }

func (p *pipe) Close() error {
	p.stop()
	return nil
}

package job

import (
	"errors"
	"io"
	"sync"
)

type shared struct {
	sync.Mutex
	value any // nil until it has been built
}

// Shared returns the value that a job's workers in this process share under a key. The first to ask builds it, while
// the others wait. A failure is not kept.
func Shared[T any](l *Local, key any, build func() (T, error)) (T, error) {
	found, _ := l.shared.LoadOrStore(key, &shared{})
	s, _ := found.(*shared)
	s.Lock()
	defer s.Unlock()
	if value, built := s.value.(T); built {
		return value, nil
	}
	value, err := build()
	if err == nil {
		s.value = value
	}
	return value, err
}

// CloseAll closes what the jobs of this process share. It is for a worker that is about to exit.
func CloseAll() (err error) {
	for _, found := range locals.Range {
		local, _ := found.(*Local)
		err = errors.Join(err, local.CloseShared())
	}
	return err
}

// CloseShared forgets what Shared has built, and closes whatever of it can be closed.
func (l *Local) CloseShared() (err error) {
	for key, found := range l.shared.Range {
		l.shared.Delete(key)
		s, _ := found.(*shared)
		s.Lock()
		if closer, ok := s.value.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
		s.Unlock()
	}
	return err
}

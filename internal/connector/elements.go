package connector

// PCollection is the name of the source or sink of a stream that a Go program has bound to a PCollection of its own.
const PCollection = "PCollection"

// BoundSource is what is left of a source's properties when a PCollection takes its place.
var BoundSource = &Spec[Source]{Name: PCollection, Properties: eventProperties}

// Elements reports whether the rows come as the Go values of a PCollection.
func (s Source) Elements() bool { return s.Name == PCollection }

// Elements reports whether the rows leave as the Go values of a PCollection.
func (s Sink) Elements() bool { return s.Name == PCollection }

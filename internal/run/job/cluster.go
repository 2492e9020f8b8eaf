package job

// Cluster is what a job's translation must know of a runner outside this process. It is zero for the others.
type Cluster struct {
	Runner string `json:",omitzero"`
	// Parallelism is how many copies of a stage the runner has been asked for, or 0.
	Parallelism int `json:",omitzero"`
	// PubSubTime is the attribute from which Dataflow takes a message's time, or "" for the time of publishing.
	PubSubTime string `json:",omitzero"`
}

// MayRunOnCluster reports whether the runner is a cluster, or is not known when the pipeline is built.
func (c *Config) MayRunOnCluster() bool { return c.Cluster.Runner != "" || c.MayBeRemote }

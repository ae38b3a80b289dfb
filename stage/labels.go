package stage

import "context"

// Labels tell a stage which job it is working on, for its logs and for the names
// of files that it writes. A label is empty if the submitter has no such name.
type Labels struct {
	// Job is the job's id. In the service it is the id that clients see.
	Job string
	// Key is the name of the key, or the path of its file.
	Key string
	// Input is the name of the input as the user gave it, such as a path or a URL.
	Input string
}

type labelsKey struct{}

// WithLabels returns a context for submitting a job with those labels.
func WithLabels(ctx context.Context, labels Labels) context.Context {
	return context.WithValue(ctx, labelsKey{}, labels)
}

// LabelsOf returns the job's labels, given the context that [Stage.Run] receives.
func LabelsOf(ctx context.Context) Labels {
	labels, _ := ctx.Value(labelsKey{}).(Labels)
	return labels
}

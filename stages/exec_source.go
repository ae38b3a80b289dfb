package stages

// Source returns a source for [Synthesize] that runs the program on an input as
// [SynthesizeExec] does, for a graph whose keys have different calculators.
func (o ExecOptions) Source(input InputJSON) (Synthesizer, error) {
	if _, err := SynthesizeExec(o); err != nil {
		return nil, err
	}
	return calculation{o, input}, nil
}

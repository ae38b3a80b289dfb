// Package plantest has only a test. It proves the same inputs under random families, plans, pipelines,
// budgets and plug-ins, and compares the proofs. PROVEGRAPH_TEST_SEED gives the first seed.
package plantest

// Package release has only tests, of what a release promises: that it installs and
// proves outside the checkout, builds for other systems, and keeps its Go API.
//
// The tests of installing and of other systems are slow. They run if CI or
// PROVEGRAPH_TEST_SLOW is set.
package release

// Package clients has no Go API. Its folders hold the packages for Node and Python, and its
// tests pack each, install it outside the checkout, and prove with it.
package clients

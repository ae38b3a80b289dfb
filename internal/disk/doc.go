// Package disk asks of a file system what package os cannot.
package disk

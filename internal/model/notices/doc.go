// Package notices describes what people are notified of.
package notices

// Package screens describes wall screens and what they show.
package screens

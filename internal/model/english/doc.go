// Package english writes numbers, counts and lists as English text.
package english

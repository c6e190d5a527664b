package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"

	"shoal/internal/testenv"
)

// codeBlocks joins the fenced blocks of one language in a page of the manual.
func (r *rig) codeBlocks(page, language string) (text string) {
	content, err := os.ReadFile(filepath.Join(testenv.Checkout, "docs", page))
	r.ok(err)
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(content, -1) {
		text += string(block[1])
	}
	return text
}

// script runs a page's commands in one shell, stops what they left running, and returns all that they printed.
func (r *rig) script(commands string) string {
	const prelude = "set -euo pipefail\nunset SHOAL_SPEC\ntrap 'kill $(jobs -p) || true; wait' EXIT\n"
	return r.output(r.command("bash", "-c", prelude+commands))
}

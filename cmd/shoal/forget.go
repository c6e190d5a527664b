package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"shoal/internal/summary"
)

// forgetReply splits the users by whether the live generation held them.
type forgetReply struct {
	Forgotten []string `json:"forgotten"`
	Unknown   []string `json:"unknown"`
}

func forgetCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "forget [ID…]",
		Short: "Erase users, in every generation and from any later replay",
		Long: "Erase users in every generation, and end their changes with a tombstone.\n" +
			"The records sent so far never count again, nor does any event dated before now; later ones do.\n" +
			"The erasure goes on if this command is interrupted.",
		Args: cobra.ArbitraryArgs,
	}
	cmd.Flags().StringVar(&file, "file", "", "also forget the ids in this `FILE`, one on each line; - is standard input")
	return pipelineCommand(cmd, needsKafka|takesTimeout, func(c call) error {
		listed, err := readIDs(cmd, file)
		if err != nil {
			return err
		}
		users := without(append(c.args, listed...), []string{""})
		if len(users) == 0 {
			return usagef("give at least one ID, or a --file that holds one")
		}
		unknown, err := c.Admin.Forget(c.ctx, users...)
		if err != nil {
			return err
		}
		reply := forgetReply{Forgotten: without(users, unknown), Unknown: append([]string{}, unknown...)}
		return c.done(reply, "%s", reply.text())
	})
}

func (r forgetReply) text() string {
	var lines []string
	if len(r.Forgotten) == 1 {
		lines = append(lines, summary.Text(r.Forgotten[0])+" is forgotten.")
	} else if len(r.Forgotten) > 1 {
		lines = append(lines, fmt.Sprint(len(r.Forgotten), " users are forgotten."))
	}
	for _, user := range r.Unknown {
		lines = append(lines, summary.Text(user)+" was unknown. Any past events that still arrive will not count.")
	}
	return strings.Join(lines, "\n")
}

// without returns the ids that are not left out, each once, in their order.
func without(ids, leftOut []string) []string {
	seen := map[string]bool{}
	for _, id := range leftOut {
		seen[id] = true
	}
	kept := []string{}
	for _, id := range ids {
		if !seen[id] {
			kept = append(kept, id)
		}
		seen[id] = true
	}
	return kept
}

// readIDs reads a one-column list, as an editor or a spreadsheet saves it.
func readIDs(cmd *cobra.Command, path string) (ids []string, err error) {
	var in io.Reader
	switch path {
	case "":
		return nil, nil
	case "-":
		in = cmd.InOrStdin()
	default:
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	text, err := io.ReadAll(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	lineEndings := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	list := csv.NewReader(strings.NewReader(lineEndings.Replace(string(text))))
	list.FieldsPerRecord = 1
	rows, err := list.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give one id on each line, in quotes if it holds a comma or a quote", path, err)
	}
	for _, row := range rows {
		ids = append(ids, strings.TrimSpace(row[0]))
	}
	return ids, nil
}

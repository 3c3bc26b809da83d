package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"geosync/internal/display"
	"geosync/internal/ops/change"
	"geosync/internal/ops/keys"
	"geosync/policy/keyname"
)

const keyTimeout = 30 * time.Second

const keyHelp = `A KEY is a znode's path, or Pulsar's name for it: acme, acme/orders or
persistent://acme/orders/invoices.`

func checkKey(r remote, name string) error {
	if _, err := keyname.Parse(name, r.cfg.OptIn...); err != nil {
		return usageError{err}
	}
	return nil
}

func newGetCommand(g *globals) *cobra.Command {
	return addToken(addCluster(&cobra.Command{
		Use:   "get KEY --cluster C",
		Short: "Print a key's document",
		Long:  "Print a key's document as the store has it, with credentials redacted.\nWith --output json, its version comes too. With --token, it first waits as sync does.\n\n" + keyHelp,
		Example: `  geosync get acme/orders --cluster east
  geosync get acme --cluster east --output json | jq .version`,
		Args: oneArgument("KEY"),
		RunE: g.withRemote(keyTimeout, func(r remote, args []string) error {
			if err := checkKey(r, args[0]); err != nil {
				return err
			}
			doc, err := getKey(r, args[0])
			if err != nil {
				return err
			}
			return r.print(doc, indented(doc.Document))
		}),
	}))
}

func getKey(r remote, key string) (keys.Document, error) {
	if !r.cmd.Flags().Changed("token") {
		return callAny(r, keys.GetRoute, keys.Get{Key: key})
	}
	request, err := syncRequest(r)
	if err != nil {
		return keys.Document{}, err
	}
	return callWaiting(r, keys.GetRoute, keys.Get{Key: key, Sync: request})
}

// indented returns JSON that is the same JSON, and safe on a terminal.
func indented(document json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Indent(&out, document, "", "  ") // it was decoded as JSON
	var text strings.Builder
	for _, r := range out.String() {
		if r != '\n' && r <= 0xffff && !unicode.IsPrint(r) {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String() + "\n"
}

// keyWrite is one run of put or delete.
type keyWrite struct {
	consent
	version int64
}

func (w *keyWrite) command(cmd *cobra.Command) *cobra.Command {
	cmd.Args = oneArgument("KEY")
	cmd.Flags().Int64Var(&w.version, "version", 0, "refuse unless the key has version `N` here; -1 for a key that does not exist")
	return addCluster(w.addTo(cmd))
}

func newPutCommand(g *globals) *cobra.Command {
	var w keyWrite
	var file string
	cmd := w.command(&cobra.Command{
		Use:   "put KEY --cluster C",
		Short: "Write a key's document through the log",
		Long: `Check a whole document, show how it differs, and write it like a broker would.

It comes from --file, or from standard input, which leaves no way to ask: then
give --yes or --dry-run. A stored credential stays where the document has the mark
that "get" put there. A change that could destroy topics in use here is refused.

` + keyHelp,
		Example: `  geosync get acme/orders --cluster east > orders.json
  geosync put acme/orders --cluster east --file orders.json --version 7`,
		RunE: g.withRemote(keyTimeout, func(r remote, args []string) error {
			if err := checkKey(r, args[0]); err != nil {
				return err
			}
			doc, err := readDocument(r.cmd.InOrStdin(), file)
			if err != nil {
				return err
			}
			return w.run(r, keys.Write{Key: args[0], Document: doc})
		}),
	})
	cmd.Flags().StringVar(&file, "file", "", "read the document from `FILE`")
	return cmd
}

func readDocument(in io.Reader, file string) ([]byte, error) {
	if file != "" && file != "-" {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	doc, err := io.ReadAll(io.LimitReader(in, keys.MaxDocumentBytes+1))
	if err != nil {
		return nil, err
	} else if len(doc) > keys.MaxDocumentBytes {
		return nil, fmt.Errorf("the document is over the limit of %d bytes", keys.MaxDocumentBytes)
	}
	doc = bytes.TrimPrefix(doc, []byte("\ufeff"))
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(doc, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("the document is not JSON: line %d: %w", 1+bytes.Count(doc[:syntax.Offset], []byte("\n")), syntax)
	}
	return doc, nil
}

func newDeleteCommand(g *globals) *cobra.Command {
	var w keyWrite
	return w.command(&cobra.Command{
		Use:   "delete KEY --cluster C",
		Short: "Delete a key through the log",
		Long: `Delete a key's document, here and on the peers. It is refused while topics under
the key are in use here: delete those with pulsar-admin. It removes no topic here,
except the one that a mirrored key stands for.

` + keyHelp,
		Example: "  geosync delete acme/scratch --cluster east",
		RunE: g.withRemote(keyTimeout, func(r remote, args []string) error {
			if err := checkKey(r, args[0]); err != nil {
				return err
			}
			return w.run(r, keys.Write{Key: args[0], Delete: true})
		}),
	})
}

func (w *keyWrite) run(r remote, write keys.Write) error {
	write.DryRun = true
	if r.cmd.Flags().Changed("version") {
		write.Version = &w.version
	}
	result, err := callAny(r, keys.WriteRoute, write)
	if err != nil {
		return err
	}
	if !result.Changed {
		write.DryRun = false
		write.Version = new(result.Version)
		if !w.dryRun { // for its token and its write concern
			result, err = callAny(r, keys.WriteRoute, write)
			if err != nil {
				return err
			}
		}
		state := " has that document already.\n"
		if write.Delete {
			state = " does not exist on " + r.cluster.Name + ", so there is nothing to delete.\n"
		}
		return r.print(result, display.Printable(result.Key)+state+tokenText(result.Token))
	}
	text := ""
	plan := changesText([]change.Change{result.Change})
	if result.Action == change.Create {
		heading, rest, _ := strings.Cut(plan, "\n")
		plan = heading + "\n" + fieldsText("      ", result.Fields) + rest
	}
	if proceed, err := w.ask(r, plan, "Write this on "+r.cluster.Name+", and to its peers?"); err != nil {
		return err
	} else if proceed {
		write.DryRun = false
		write.Version = new(result.Version) // so that it is the change that was shown
		result, err = callAny(r, keys.WriteRoute, write)
		if err != nil {
			return err
		}
		text = "Done.\n" + tokenText(result.Token)
	}
	return r.print(result, text)
}

func tokenText(token string) string {
	if token == "" {
		return ""
	}
	return "Token: " + display.Printable(token) + "\n"
}

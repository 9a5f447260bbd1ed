package ship

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dualrun/dualrun/integration/harness"
)

// With GOGC=off, only a memory limit makes Go collect its garbage.
func TestTheHeapKeepsToTheContainersLimit(t *testing.T) {
	t.Parallel()
	needPodman(t)
	folder := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(folder, "sql"), 0o700))
	for i := range 100 {
		text := bytes.Repeat([]byte("SELECT a, b, c, d, e, f, g FROM sales;\n"), 500)
		require.NoError(t, os.WriteFile(filepath.Join(folder, "sql", fmt.Sprint(i, ".sql")), text, 0o600))
	}
	run := func(env ...string) (exit int, output string) {
		env = append(env, "GOGC=off", "DUALRUN_DIALECT=teradata", "DUALRUN_INPUT="+folder+"/sql", "DUALRUN_STATE="+folder+"/state")
		command := harness.LimitedContainer("translate-sql", folder, "128m", env)
		text, _ := command.CombinedOutput()
		return command.ProcessState.ExitCode(), string(text)
	}
	if exit, output := run("GOMEMLIMIT=off"); exit != harness.Killed {
		t.Skipf("this test needs a podman that enforces memory limits, but a heap without one ended with %d: %.300s", exit, output)
	}
	exit, output := run()
	require.Zero(t, exit, output)
}

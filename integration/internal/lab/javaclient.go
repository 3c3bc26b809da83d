package lab

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// JavaClient compiles a program against Pulsar's Java client, with every warning
// an error. The process runs its one class with the arguments that args then gives.
func (l *Lab) JavaClient(ctx context.Context, source string, args func() []string) (*Process, error) {
	r, err := install(ctx, "")
	if err != nil {
		return nil, err
	}
	class := strings.TrimSuffix(filepath.Base(source), ".java")
	dir := filepath.Join(l.dir, class)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	jars, err := filepath.Glob(filepath.Join(r.jars, "pulsar-client-*.jar"))
	if err != nil {
		return nil, err
	}
	// A headless runtime has the compiler's module, but no javac command.
	javac := exec.Command(r.java, "-XX:TieredStopAtLevel=1", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-Xlint:all", "-Werror", "-proc:none",
		"-cp", strings.Join(jars, string(filepath.ListSeparator)), "-d", dir, source)
	if _, err := output(ctx, javac, 2*time.Minute); err != nil {
		return nil, err
	}
	return l.NewProcess(class, func() (*exec.Cmd, error) {
		// The last -cp counts. The archive fits only one that begins with the jars.
		classes := r.classPath() + string(filepath.ListSeparator) + dir
		return l.jvm(r, dir, "256m", append([]string{"-cp", classes, class}, args()...)...)
	}), nil
}

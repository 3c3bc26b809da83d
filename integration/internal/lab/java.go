package lab

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

var javaVersion = regexp.MustCompile(`version "(\d+)`)

// findJava returns the first java that is new enough, from JAVA_HOME, PATH and the usual directories.
func findJava(ctx context.Context, minVersion int) (string, error) {
	var candidates []string
	if home := os.Getenv("JAVA_HOME"); home != "" {
		candidates = append(candidates, filepath.Join(home, "bin", "java"))
	}
	candidates = append(candidates, "java")
	for _, homes := range []string{"/usr/lib/jvm/*", "/opt/homebrew/opt/openjdk*", "/usr/local/opt/openjdk*"} {
		found, _ := filepath.Glob(homes + "/bin/java") // the patterns are well formed
		candidates = append(candidates, found...)
	}
	for _, java := range candidates {
		out, _ := output(ctx, exec.Command(java, "-version"), time.Minute) // a broken one prints no version
		if match := javaVersion.FindStringSubmatch(out); match != nil {
			if version, _ := strconv.Atoi(match[1]); version >= minVersion {
				return java, nil
			}
		}
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return "", fmt.Errorf("found no Java %d or newer in JAVA_HOME, PATH or /usr/lib/jvm: install one, or set JAVA_HOME", minVersion)
}

// jvm returns the command that runs a class of the release in dir. Options may precede the class in args.
func (l *Lab) jvm(r release, dir, heap string, args ...string) (*exec.Cmd, error) {
	logging := filepath.Join(dir, "log4j2.properties")
	err := writeLines(logging,
		"appender.out.type = Console",
		"appender.out.name = out",
		"appender.out.layout.type = PatternLayout",
		"appender.out.layout.pattern = %d{HH:mm:ss.SSS} %-5p %c{1} %m%n",
		"rootLogger.level = "+cmp.Or(os.Getenv("PULSAR_LOG_LEVEL"), "warn"),
		"rootLogger.appenderRef.out.ref = out",
	)
	if err != nil {
		return nil, err
	}
	options := []string{
		"-Xmx" + heap, "-XX:+UseSerialGC", "-XX:+ExitOnOutOfMemoryError",
		// A killed JVM cleans nothing up, so keep its files out of the system's temporary directory.
		"-XX:-UsePerfData", "-Djava.io.tmpdir=" + dir,
		"-Djava.net.preferIPv4Stack=true", "-Djute.maxbuffer=10485760", "-Dzookeeper.admin.enableServer=false",
		"-Dlog4j.configurationFile=" + logging, "-cp", r.classPath(),
	}
	if !l.FullJIT {
		options = append(options, l.quickBoot(r)...)
	} else if l.QuickCompiler {
		options = append(options, "-XX:TieredStopAtLevel=1")
	}
	for _, pkg := range []string{
		"java.base/java.io", "java.base/java.lang", "java.base/java.nio", "java.base/java.util.zip",
		"java.base/sun.net", "java.base/sun.nio.ch", "java.base/jdk.internal.misc", "java.base/jdk.internal.platform",
		"java.management/sun.management", "jdk.management/com.sun.management.internal",
	} {
		options = append(options, "--add-opens="+pkg+"=ALL-UNNAMED")
	}
	cmd := exec.Command(r.java, append(options, args...)...)
	cmd.Dir = dir
	return cmd, nil
}

// quickBoot returns the options for a JVM that lives a minute or two, and so spends most of its time warming up.
func (l *Lab) quickBoot(r release) []string {
	options := []string{
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-PrintWarnings",
		"-XX:TieredStopAtLevel=1", "-XX:-BytecodeVerificationRemote",
		"-XX:CompileThresholdScaling=5", // much of what a boot runs is never run again
		"-XX:MetaspaceSize=256m",        // or the classes of a boot cause several full collections
		// Only processes are killed, so nothing need reach the disk, and a request need not change threads.
		"-Dzookeeper.forceSync=no", "-Dzookeeper.nio.numWorkerThreads=0",
	}
	switch {
	case l.recording:
		options = append(options, "-XX:DumpLoadedClassList="+classList)
	case exists(r.archive()):
		// Where it need not be moved, all JVMs share the archive's pages.
		options = append(options, "-XX:SharedArchiveFile="+r.archive(), "-XX:ArchiveRelocationMode=0")
	}
	return options
}

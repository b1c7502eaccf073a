"""The same tiny project with the same bug, for each language's own toolchain."""

import os
from pathlib import Path

from tests.repositories import commit, write
from worker.contract.project import Project
from worker.contract.request import Request
from worker.repair import repair

_PLUGIN = "<plugin><artifactId>maven-{}-plugin</artifactId><version>{}</version></plugin>"
_VERSIONS = {"resources": "2.6", "compiler": "3.10.1", "surefire": "2.22.3"}
POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
  </dependencies>
  <build><plugins>
    {"".join(_PLUGIN.format(*pair) for pair in _VERSIONS.items())}
  </plugins></build>
</project>
"""
JAVA = {
    "pom.xml": POM,
    ".mvn/maven.config": "-Dmaven.repo.local=/usr/share/maven-repo\n",
    ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
    "src/main/java/shop/Ages.java": """package shop;

public class Ages {
    public static int adults(int[] ages) {
        int count = 0;
        for (int age : ages) {
            if (age > 18) {
                count++;
            }
        }
        return count;
    }
}
""",
    "src/test/java/shop/AgesTest.java": """package shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class AgesTest {
    @Test
    public void eighteen() {
        assertEquals(2, Ages.adults(new int[] {18, 3, 40}));
    }

    @Test
    public void others() {
        assertEquals(2, Ages.adults(new int[] {17, 19, 70}));
    }
}
""",
}
_AGES_JS = """export function adults(ages) {
  let count = 0;
  for (const age of ages) {
    if (age > 18) {
      count++;
    }
  }
  return count;
}
"""
JAVASCRIPT = {
    "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
    "ages.js": _AGES_JS,
    "ages.test.js": """import assert from "node:assert";
import { describe, it } from "node:test";
import { adults } from "./ages.js";

describe("adults", () => {
  it("counts eighteen (too)", () => assert.strictEqual(adults([18, 3, 40]), 2));
  it("counts others", () => assert.strictEqual(adults([17, 19, 70]), 2));
});
""",
}
TYPESCRIPT = {
    "package.json": '{"type": "module", "scripts": {"test": "tsc && node --test"}}',
    "tsconfig.json": '{"compilerOptions": {"module": "es2020", "lib": ["es2020"], "types": [], "skipLibCheck": true}}',
    "ages.ts": _AGES_JS.replace("(ages)", "(ages: number[]): number"),
    "ages.test.js": JAVASCRIPT["ages.test.js"],
}
GO = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "ages/ages.go": """package ages

func Adults(ages []int) int {
\tcount := 0
\tfor _, age := range ages {
\t\tif age > 18 {
\t\t\tcount++
\t\t}
\t}
\treturn count
}
""",
    "ages/ages_test.go": """package ages

import "testing"

func TestEighteen(t *testing.T) {
\tif got := Adults([]int{18, 3, 40}); got != 2 {
\t\tt.Errorf("got %d, want 2", got)
\t}
}

func TestOthers(t *testing.T) {
\tt.Run("young and old", func(t *testing.T) {
\t\tif Adults([]int{17, 19, 70}) != 2 {
\t\t\tt.Fail()
\t\t}
\t})
}
""",
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
    "src/lib.rs": """pub fn adults(ages: &[u32]) -> usize {
    let mut count = 0;
    for &age in ages {
        if age > 18 {
            count += 1;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eighteen() {
        assert_eq!(adults(&[18, 3, 40]), 2);
    }

    #[test]
    fn others() {
        assert_eq!(adults(&[17, 19, 70]), 2);
    }
}
""",
}


def link_packages(checkout):
    """Gives a repository the latest Jest, Mocha, Vitest, TypeScript and ESLint, which `make tools` installs."""
    write(checkout, {".git/info/exclude": "node_modules\n"})
    (checkout / "node_modules").symlink_to((Path(__file__).parents[1] / ".ci/node/node_modules").resolve())


def request(*command, folder=".", **fields):
    variables = {name: os.environ[name] for name in ("PATH", "JAVA_HOME") if name in os.environ}
    return Request(**{"project": Project(folder, command), "budget": 60, "variables": variables, **fields})


def repaired(checkout, files, *command, **fields):
    """The report, and the lines that its fix adds."""
    commit(checkout, files)
    if "package.json" in files:
        link_packages(checkout)
    report = repair(checkout, request(*command, **fields))
    lines = report.fixes[0].diff.splitlines() if report.fixes else []
    return report, [line[1:].strip() for line in lines if line.startswith("+") and not line.startswith("+++")]

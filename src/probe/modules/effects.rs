//! What loading a modulefile does, as far as that can be read without running it.

mod lua;
mod tcl;

use std::collections::HashMap;
use std::path::PathBuf;

/// Gives the value of one of the job's variables.
pub(super) type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;

/// One call of a modulefile, under its Lua name. An argument that is computed is `None`.
struct Call {
    function: String,
    arguments: Vec<Option<String>>,
}

/// The variables that a modulefile has set so far, and the name of its module.
struct Values<'a> {
    module: &'a str,
    own: HashMap<String, String>,
    of_job: Variable<'a>,
}

/// Stops `x = x .. x`, repeated, from doubling without end.
const LONGEST_VALUE: usize = 4096;

impl Values<'_> {
    fn set(&mut self, name: &str, value: Option<String>) {
        match value.filter(|it| it.len() <= LONGEST_VALUE) {
            Some(value) => self.own.insert(name.to_owned(), value),
            None => self.own.remove(name),
        };
    }
}

/// Every branch of a condition counts as taken.
#[derive(Debug, Default)]
pub(super) struct Effects {
    /// The folders that it adds to each variable.
    pub folders: Vec<(String, PathBuf)>,
    /// The modules that it loads itself.
    pub loads: Vec<String>,
    /// Of each group, one must have been loaded before it.
    pub prerequisites: Vec<Vec<String>>,
    pub conflicts: Vec<String>,
    pub families: Vec<String>,
    /// `module purge` leaves it loaded.
    pub is_sticky: bool,
    /// It may show or load modules other than those that were read.
    pub is_opaque: bool,
}

impl Effects {
    pub fn of_lua(text: &str, module: &str, of_job: Variable) -> Effects {
        Effects::of(lua::calls(text, Values { module, own: HashMap::new(), of_job }), true)
    }

    pub fn of_tcl(text: &str, module: &str, of_job: Variable) -> Effects {
        Effects::of(tcl::calls(text, Values { module, own: HashMap::new(), of_job }), false)
    }

    fn of(calls: Vec<Call>, is_lua: bool) -> Effects {
        let mut effects = Effects::default();
        for Call { function, arguments } in calls {
            let is_computed = arguments.contains(&None);
            let mut known = arguments.iter().flatten().cloned();
            match function.as_str() {
                "prepend_path" | "append_path" | "setenv" => {
                    let Some(Some(variable)) = arguments.first() else { continue };
                    effects.is_opaque |= is_computed && variable == "MODULEPATH";
                    let folders = arguments.iter().skip(1).flatten().flat_map(|it| it.split(':'));
                    let folders = folders.filter(|it| it.starts_with('/'));
                    effects.folders.extend(folders.map(|it| (variable.clone(), it.into())));
                }
                "load" | "depends_on" | "always_load" | "try_load" => {
                    effects.is_opaque |= is_computed;
                    effects.loads.extend(known);
                }
                "prereq" if is_lua => effects.prerequisites.extend(known.map(|it| vec![it])),
                "prereq" | "prereq_any" if !is_computed => {
                    effects.prerequisites.push(known.collect())
                }
                "conflict" => effects.conflicts.extend(known),
                "family" => effects.families.extend(known),
                "add_property" => effects.is_sticky |= known.any(|it| it == "sticky"),
                "source" | "source_sh" | "execute" | "dofile" | "loadfile" | "require"
                | "inherit" | "load_any" | "eval" => effects.is_opaque = true,
                _ => {}
            }
        }
        effects
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folders(effects: &Effects) -> Vec<String> {
        effects.folders.iter().map(|(name, it)| format!("{name}={}", it.display())).collect()
    }

    #[test]
    fn lua_is_read() {
        let text = r#"help([==[ load("no") isn't run ]==])
            -- load("no")
            local root = "/apps/" .. myModuleFullName()
            local lib = pathJoin(root,
                'lib')
            if not ( isloaded("zlib/1.3") ) then load("zlib/1.3") end
            prepend_path{"PATH", pathJoin(root, "bin"), priority=10}
            prepend_path("LD_LIBRARY_PATH", lib, ":")
            prereq("a", "b")"#;
        let effects = Effects::of_lua(text, "x/1", &|_| None);
        assert_eq!(folders(&effects), ["PATH=/apps/x/1/bin", "LD_LIBRARY_PATH=/apps/x/1/lib"]);
        assert_eq!(effects.loads, ["zlib/1.3"]);
        assert_eq!(effects.prerequisites, [["a"], ["b"]]);
        assert!(!effects.is_opaque);
    }

    #[test]
    fn tcl_is_read() {
        let text = "#%Module1.0\nproc ModulesHelp { } {\n puts stderr {\nmodule load no\n}\n}\n\
            set v [file tail [module-info name]]\nset root /apps/x/${v}\n\
            if { ![ is-loaded zlib/1.3 ] } { module load zlib/1.3 }\n\
            prepend-path --delim {:} PATH \\\n \"$root/bin\"\nmodule use -a {/mods/x}\nprereq a b\n";
        let effects = Effects::of_tcl(text, "x/1", &|_| None);
        assert_eq!(folders(&effects), ["PATH=/apps/x/1/bin", "MODULEPATH=/mods/x"]);
        assert_eq!(effects.loads, ["zlib/1.3"]);
        assert_eq!(effects.prerequisites, [["a", "b"]]);
    }

    #[test]
    fn a_computed_module_path_is_not_guessed() {
        for text in [r#"prepend_path("MODULEPATH", "/a/" .. arch())"#, r#"load(v:gsub("a", "b"))"#]
        {
            let effects = Effects::of_lua(text, "x/1", &|_| None);
            assert!(effects.is_opaque && effects.folders.is_empty(), "{text}");
        }
        assert!(Effects::of_tcl("module use /a/[exec arch]", "x/1", &|_| None).is_opaque);
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_survived(text in r#"(if|set|load|[-a é=.,;$\\'"(){}\[\]\n]){0,60}"#) {
            Effects::of_lua(&text, "x/1", &|_| None);
            Effects::of_tcl(&text, "x/1", &|_| None);
        }
    }
}

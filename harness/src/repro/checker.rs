//! The host code that gives a case its inputs, runs it and compares its outputs. Pure.

use std::collections::BTreeSet;

use super::answers::Answer;
use super::commands::Form;
use super::source::{Checker, kernel_function};
use super::{Job, literal};
use crate::build::Call;
use crate::suite::{Contents, Kernel, Launch, Layout, Program, STDOUT};
use crate::value::Value;

const COMMON: &str = include_str!("checker/common.h");
const ARRAYS: &str = include_str!("checker/arrays.h");
const TEXT: &str = include_str!("checker/text.h");
const KERNEL: &str = include_str!("checker/kernel.h");
const DRIVER: &str = include_str!("checker/driver.h");
const MODULE: &str = include_str!("checker/module.h");
const PROGRAM: &str = include_str!("checker/program.h");

/// A checker being written.
struct Writer<'a> {
    job: &'a Job<'a>,
    /// Definitions at file scope.
    data: String,
    /// The statements of its one function.
    body: Vec<String>,
}

pub fn for_kernel(job: &Job, kernel: &Kernel, calls: Vec<Call>) -> Checker {
    let is_loaded = Form::of(&job.parts) == Form::Loaded;
    let printed =
        job.answers.get(STDOUT).filter(|it| !it.is_idle(job.case, STDOUT) || job.differs(STDOUT));
    let mut writer = Writer { job, data: String::new(), body: Vec::new() };
    writer.say("repro::describe_machine();");
    if is_loaded {
        writer.say(
            "if (argc != 2) repro::stop(repro::kCannotRun, argv[0], \"name the code to load\");",
        );
        writer.say("const repro::Module module(argv[1]);");
    }
    let checks: Vec<String> = (0..kernel.buffers.len()).map(|index| writer.buffer(index)).collect();
    writer.body.extend(printed.map(|_| "std::string printed;".to_owned()));
    writer.say(format!("repro::limit_time({});", writer.seconds()));
    for (index, (launch, call)) in kernel.launches.iter().zip(&calls).enumerate() {
        let start = if is_loaded {
            format!("module.launch({}", literal::string(call.entry.as_bytes()))
        } else {
            writer.data += &format!("const void* {}();\n", kernel_function(index));
            format!("repro::launch({}()", kernel_function(index))
        };
        writer.launch(&start, launch, call, printed.is_some());
    }
    writer.say("repro::limit_time(0);");
    writer.say("bool agrees = true;");
    writer.body.extend(checks);
    if let Some(answer) = printed {
        writer.compare(STDOUT, "printed", answer, false);
    }
    let support = [(COMMON, true), (ARRAYS, true), (TEXT, printed.is_some()), (KERNEL, true)];
    let support = support.into_iter().chain([(DRIVER, is_loaded), (MODULE, is_loaded)]);
    let support: Vec<&str> =
        support.filter(|(_, is_used)| *is_used).map(|(text, _)| text).collect();
    let head = if is_loaded { "int main(int argc, char** argv)" } else { "int main()" };
    Checker { text: writer.finish(&support, head), calls }
}

pub fn for_program(job: &Job, how: &Program) -> Checker {
    let mut writer = Writer { job, data: String::new(), body: Vec::new() };
    let string = |text: &str| literal::string(text.as_bytes());
    writer.say("if (getenv(repro::kErrorsVariable)) return;");
    writer.say("repro::enter_fresh_folder();");
    let paths = how
        .data
        .iter()
        .flat_map(|file| file.path.ancestors().skip(usize::from(file.contents.is_some())));
    for folder in paths.filter(|path| path.file_name().is_some()).collect::<BTreeSet<_>>() {
        writer.say(format!("repro::make_folder({});", string(&folder.to_string_lossy())));
    }
    for (index, file) in how.data.iter().enumerate() {
        let Some(contents) = &file.contents else { continue };
        let (name, path) = (format!("repro_file_{index}"), string(&file.path.to_string_lossy()));
        writer.data += &format!("static const char {name}[] ={};\n", literal::text(contents));
        writer.say(format!("repro::write_file({path}, {name}, sizeof {name} - 1);"));
    }
    for (name, value) in &how.env {
        writer.say(format!(
            "setenv({}, {}, 1);",
            string(name),
            string(&job.privacy.message(value))
        ));
    }
    let args: String = how.args.iter().map(|arg| string(arg) + ", ").collect();
    writer.say(format!("const char* args[] = {{\"../program\", {args}nullptr}};"));
    writer.say(format!(
        "repro::run_program(args, {}, {}, {});",
        writer.seconds(),
        how.exit,
        how.cuda_errors
    ));
    writer.say("bool agrees = true;");
    for (name, answer) in job.answers.iter().filter(|(name, _)| job.differs(name)) {
        let path = string(if name == STDOUT { "../stdout" } else { name });
        writer.compare(name, &format!("repro::read_file({path})"), answer, how.sort_lines);
    }
    let head = "// This runs before the program's own `main`, which then runs in a child process.\n\
                __attribute__((constructor(101))) static void repro_supervise()";
    Checker {
        text: writer.finish(&[COMMON, ARRAYS, TEXT, DRIVER, PROGRAM], head),
        calls: Vec::new(),
    }
}

impl Writer<'_> {
    fn say(&mut self, statement: impl Into<String>) {
        self.body.push(statement.into());
    }

    fn seconds(&self) -> f64 {
        self.job.case.timeout.as_secs_f64().ceil().min(u32::MAX.into())
    }

    fn tolerance(&self, name: &str, answer: &Answer) -> String {
        literal::tolerance(answer.tolerance(
            self.job.case,
            name,
            self.job.bad.built.cell.float_mode,
        ))
    }

    /// Makes a buffer, and returns the statement that checks it.
    fn buffer(&mut self, index: usize) -> String {
        let buffer = &self.job.case.buffers()[index];
        let (input, expected) = (format!("repro_input_{index}"), format!("repro_expected_{index}"));
        let contents = match &buffer.contents {
            Contents::Given(values) => {
                self.data += &literal::array(&input, values);
                &input
            }
            // What may be left unwritten compares as zeros.
            _ if buffer.partial => "nullptr, 0",
            _ => "nullptr",
        };
        self.say(format!(
            "repro::Buffer buffer_{index}({}, {}, {}, {contents});",
            literal::string(buffer.name.as_bytes()),
            literal::element_type(buffer.contents.ty()),
            buffer.contents.count()
        ));
        let answer = self.job.answers.get(&buffer.name);
        let expected = match answer.map(|answer| (answer, &answer.value)) {
            Some((answer, _)) if answer.is_idle(self.job.case, &buffer.name) => &input,
            Some((_, Value::Array(values))) => {
                self.data += &literal::array(&expected, values);
                &expected
            }
            _ => "nullptr",
        };
        let tolerance = answer.map_or("{}".to_owned(), |it| self.tolerance(&buffer.name, it));
        format!("agrees &= buffer_{index}.check({expected}, {tolerance});")
    }

    fn launch(&mut self, start: &str, launch: &Launch, call: &Call, captures: bool) {
        self.say(format!("{{  // {}", literal::comment(&launch.kernel)));
        let args: Vec<String> = call
            .parameters
            .iter()
            .enumerate()
            .map(|(at, it)| self.argument(at, it) + ", ")
            .collect();
        self.say(format!("  void* args[] = {{{}nullptr}};", args.concat()));
        self.body.extend(captures.then(|| "  repro::Capture capture;".to_owned()));
        let [grid, block] =
            [launch.grid, launch.block].map(|[x, y, z]| format!("dim3({x}, {y}, {z})"));
        self.say(format!("  {start}, {grid}, {block}, {}, args);", launch.shared_bytes));
        let is_one_thread = launch.grid == [1; 3] && launch.block == [1; 3];
        let text = if is_one_thread { "capture.text()" } else { "repro::sorted(capture.text())" };
        self.body.extend(captures.then(|| format!("  printed += {text};")));
        self.say("}");
    }

    /// Returns the address of the argument's bytes.
    fn argument(&mut self, index: usize, layout: &Layout) -> String {
        if let (8, [(0, buffer)]) = (layout.bytes.len(), &layout.pointers[..]) {
            return format!("&buffer_{buffer}.device");
        }
        let bytes: Vec<String> = layout.bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
        self.say(format!("  alignas(16) unsigned char arg_{index}[] = {{{}}};", bytes.join(", ")));
        for (offset, buffer) in &layout.pointers {
            self.say(format!("  memcpy(arg_{index} + {offset}, &buffer_{buffer}.device, 8);"));
        }
        format!("arg_{index}")
    }

    /// Compares the text that `actual` gives, or else the elements of the file `name`.
    fn compare(&mut self, name: &str, actual: &str, answer: &Answer, sorts: bool) {
        let expected = format!("repro_output_{}", self.body.len());
        let (label, tolerance) = (literal::string(name.as_bytes()), self.tolerance(name, answer));
        let call = match &answer.value {
            Value::Text(text) => {
                let text = literal::text(self.job.privacy.expected(text).as_bytes());
                self.data += &format!("static const char {expected}[] ={text};\n");
                let actual =
                    self.job.case.ignore.iter().fold(actual.to_owned(), |text, pattern| {
                        format!("repro::without({}, {text})", literal::posix_pattern(pattern))
                    });
                let actual = if sorts { format!("repro::sorted({actual})") } else { actual };
                format!("compare_text({label}, {actual}")
            }
            Value::Array(values) => {
                self.data += &literal::array(&expected, values);
                let path = if name == STDOUT { "\"../stdout\"" } else { &label };
                format!(
                    "compare_file({path}, {}, {}",
                    literal::element_type(values.ty()),
                    values.len()
                )
            }
        };
        self.say(format!("agrees &= repro::{call}, {expected}, {tolerance});"));
    }

    fn finish(self, support: &[&str], head: &str) -> String {
        let body: String = self.body.iter().map(|line| format!("  {line}\n")).collect();
        format!(
            "{}\n{}\n{head} {{\n{body}  repro::conclude(agrees);\n}}\n",
            support.join("\n"),
            self.data
        )
    }
}

//! Jobs and their answers as bytes, for passing between processes.

use super::{Answer, Call, Fault, Job, Problem};
use crate::record::{Reader, Writer};

pub(super) fn write_job(job: &Job) -> Vec<u8> {
    let mut out = Writer::default();
    match job {
        Job::Library { parts, out: file } => {
            out.number(0).list(parts, |out, part| out.path(part)).path(file)
        }
        Job::Kernel { bitcode, library, options } => {
            out.number(1).list(bitcode, |out, file| out.path(file)).path(library).options(options)
        }
    }
    .finish()
}

pub(super) fn read_job(record: &[u8]) -> Option<Job> {
    let mut fields = Reader::new(record)?;
    let (kind, files, file) = (fields.number()?, fields.list(Reader::path)?, fields.path()?);
    if kind == 0 {
        return Some(Job::Library { parts: files, out: file });
    }
    Some(Job::Kernel { bitcode: files, library: file, options: fields.options()? })
}

pub(super) fn write_answer(answer: &Answer) -> Vec<u8> {
    let mut out = Writer::default();
    let Problem { fault, chain } = match answer {
        Ok(instances) => return out.number(0).list(instances, Writer::instance).finish(),
        Err(problem) => problem,
    };
    match fault {
        Fault::Undefined(symbol) => out.number(1).text(symbol),
        Fault::Recursive(symbol) => out.number(2).text(symbol),
        Fault::MutableStatic(symbol) => out.number(3).text(symbol),
        Fault::SharedBytes(bytes) => out.number(4).number(*bytes),
        Fault::MayRecur(symbol) => out.number(5).text(symbol),
        Fault::Llvm(said) => out.number(6).text(said),
    };
    out.list(chain, |out, call| {
        out.text(&call.caller)
            .text(&call.callee)
            .text(&call.file)
            .number(call.line as u64)
            .number(call.column as u64)
    })
    .finish()
}

pub(super) fn read_answer(record: &[u8]) -> Option<Answer> {
    let mut fields = Reader::new(record)?;
    let fault = match fields.number()? {
        0 => return fields.list(Reader::instance).map(Ok),
        1 => Fault::Undefined(fields.text()?),
        2 => Fault::Recursive(fields.text()?),
        3 => Fault::MutableStatic(fields.text()?),
        4 => Fault::SharedBytes(fields.number()?),
        5 => Fault::MayRecur(fields.text()?),
        _ => Fault::Llvm(fields.text()?),
    };
    let chain = fields.list(|fields| {
        Some(Call {
            caller: fields.text()?,
            callee: fields.text()?,
            file: fields.text()?,
            line: fields.number()? as usize,
            column: fields.number()? as usize,
        })
    })?;
    Some(Err(Problem { fault, chain }))
}

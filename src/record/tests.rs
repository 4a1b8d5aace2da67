//! The stream format as a whole: what is written is read, however the bytes are cut or damaged.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use smallvec::smallvec;

use super::wire::FORMAT_VERSION;
use super::*;

/// A stream with every kind of record, and the records that it must decode to.
fn sample() -> (Vec<u8>, Vec<Record>) {
    let begin = Begin::now(Producer::Tracer, vec!["app".into(), "é \"x\"".into()]);
    let mut encoder = Encoder::new(&begin);
    let mut expected = vec![Record::Begin(begin)];
    let source = "kernel void k() {}\n".repeat(20);
    let text = encoder.text(&source);
    assert_eq!(encoder.text(&source), text);
    let thread = encoder.thread(&Thread::default());
    let device = encoder.device(&Device::default());
    let site = encoder.site(&Site::default());
    expected.extend([
        Record::Text(source.into()),
        Record::Thread(Thread::default()),
        Record::Device(Box::default()),
        Record::Site(Site::default()),
    ]);
    for object in [
        Object::Context { device: Some(device) },
        Object::Queue { device, out_of_order: true, label: None },
        Object::Program { origin: ProgramOrigin::Source, source: Some(text), digest: u64::MAX },
        Object::Kernel { program: ObjectId(2), name: text, group_multiple: 32 },
        Object::Memory {
            kind: MemoryKind::Image,
            bytes: 1 << 40,
            backing: HostBacking::Used,
            copied_in: true,
        },
    ] {
        encoder.object(object);
        expected.push(Record::Object(object));
    }
    let mut bytes = encoder.take();
    let build = Build { options: text, log: None };
    encoder.build(build);
    expected.push(Record::Build(build));
    let command = Command {
        blocking: true,
        shape: Some(Shape { dims: 2, global: [1920, 1080, 0], local: [32, 8, 0], offset: [0, 4, 0] }),
        memory: smallvec![MemoryUse { object: ObjectId(4), written: true }],
        ..Command::new(CommandKind::Kernel, ObjectId(1))
    };
    let plain = |api, start| Call::new(thread, api, Span::new(start, start + 700));
    for call in [
        Call {
            object: Some(ObjectId(3)),
            effect: Effect::Creates(2),
            ..plain(Api::CreateKernelsInProgram, 5)
        },
        Call {
            command: Some(command),
            frame: Some(0),
            site: Some(site),
            ..plain(Api::EnqueueNDRangeKernel, 900)
        },
        Call {
            waits_for: smallvec![CommandId(0)],
            status: -14,
            content: Some(7),
            full_hash: Some(u64::MAX),
            ..plain(Api::WaitForEvents, 1 << 50)
        },
        Call { object: Some(ObjectId(0)), effect: Effect::Destroys, ..plain(Api::ReleaseContext, 3) },
    ] {
        encoder.call(&call);
        expected.push(Record::Call(call));
    }
    let run = Span::new(2_000, 9_000);
    for stamps in [
        Ok(Stamps { queued: 950, submit: Some(1_000), run }),
        Ok(Stamps { queued: 940, submit: None, run }),
        Err(Missing::Placeholders),
    ] {
        let times = Times { command: CommandId(0), stamps };
        encoder.times(times);
        expected.push(Record::Times(times));
    }
    let invocation = Invocation { thread, site, span: run };
    encoder.invocation(invocation);
    expected.push(Record::Invocation(invocation));
    for record in [
        HostRecord::Watch(Watch { limits: vec!["why".into()], ..Watch::default() }),
        HostRecord::Task(Task { pid: 7, tid: 8, name: "worker".into() }),
        HostRecord::Place(Place::default()),
        HostRecord::Place(Place { parent: Some(PlaceId(0)), ..Place::default() }),
        HostRecord::Sample(Sample {
            tid: 8,
            at: 1,
            weight: 900,
            state: State::Lock,
            place: Some(PlaceId(1)),
        }),
        HostRecord::Usage(Usage { tid: 8, span: run, cpu: 1, system: 2, waiting: 3, faults: 4 }),
        HostRecord::Load(Load { span: run, cores: 2, own: 1, clscope: 2, all: 3, stolen: 4 }),
    ] {
        encoder.host(&record);
        expected.push(Record::Host(record));
    }
    for record in [
        TraceRecord::Inside(Inside { site, calls: 2, time: 3, ..Inside::default() }),
        TraceRecord::Asked(Asked { device_types: 4 }),
        TraceRecord::OpenCall(OpenCall { site: Some(site), start: 1, at: 2, ..OpenCall::default() }),
        TraceRecord::Extension(Extension { name: "clEnqueueFooXY".into(), at: 1, can_enqueue: true }),
    ] {
        encoder.trace(&record);
        expected.push(Record::Trace(record.into()));
    }
    encoder.frame_end(thread, 10_000);
    encoder.mark(&Mark::default());
    encoder.note(&Note::default());
    encoder.lost(3);
    encoder.end(&End::default());
    expected.extend([
        Record::FrameEnd { thread, at: 10_000 },
        Record::Mark(Mark::default()),
        Record::Note(Note::default()),
        Record::Lost(3),
        Record::End(End::default()),
    ]);
    bytes.extend(encoder.take());
    (bytes, expected)
}

fn decode(bytes: &[u8], piece: usize) -> Result<Vec<Record>, StreamError> {
    let (mut decoder, mut records) = (Decoder::default(), Vec::new());
    bytes.chunks(piece).try_for_each(|piece| decoder.feed(piece, |record| records.push(record)))?;
    Ok(records)
}

#[test]
fn records_survive_in_pieces_of_any_size() {
    let (bytes, expected) = sample();
    for piece in [1, 2, 7, 100, bytes.len()] {
        assert_eq!(decode(&bytes, piece).unwrap(), expected);
    }
}

#[test]
fn a_stream_cut_anywhere_gives_its_whole_records() {
    let (bytes, expected) = sample();
    let mut most = 0;
    for length in 0..bytes.len() {
        let records = decode(&bytes[..length], 64).unwrap();
        assert_eq!(records, expected[..records.len()]);
        assert!(records.len() >= most);
        most = records.len();
    }
    assert_eq!(most, expected.len());
}

#[test]
fn other_files_and_newer_formats_are_named() {
    assert_eq!(decode(b"frame,start_ms", 64), Err(StreamError::NotACapture));
    assert_eq!(decode(&[&MAGIC[..], &[FORMAT_VERSION + 1]].concat(), 64), Err(StreamError::Newer(2)));
}

#[test]
fn codes_from_a_newer_version_are_read_as_unknown() {
    use wire::tag;
    let mut encoder = Encoder::new(&Begin::default());
    encoder.thread(&Thread::default());
    let mut bytes = encoder.take();
    let unknown_command = [250, wire::has::COMMAND as u8, 0, 0, 20, 0, 0, 0];
    for (tag, payload) in [
        (tag::OBJECT, &[9, 1, 2, 3][..]),
        (tag::OBJECT, &[4, 77, 77, 0, 8]),
        (tag::CALL, &unknown_command),
        (tag::TIMES, &[0, 99]),
    ] {
        bytes.extend([&[tag, payload.len() as u8], payload].concat());
    }
    let (kind, backing) = (MemoryKind::Unknown, HostBacking::None);
    let command = Some(Command::new(CommandKind::Unknown, ObjectId(0)));
    let expected = [
        Record::Object(Object::Unknown),
        Record::Object(Object::Memory { kind, bytes: 8, backing, copied_in: false }),
        Record::Call(Call { command, ..Call::new(ThreadId(0), Api::Unknown, Span::default()) }),
        Record::Times(Times { command: CommandId(0), stamps: Err(Missing::Unknown) }),
    ];
    assert_eq!(decode(&bytes, 64).unwrap()[2..], expected);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    /// A changed byte is refused, or at worst makes the stream look cut off. It never passes as whole.
    #[test]
    fn damage_is_noticed(position: prop::sample::Index, flip in 1..=255u8) {
        let (mut bytes, expected) = sample();
        let position = position.index(bytes.len());
        bytes[position] ^= flip;
        if let Ok(records) = decode(&bytes, 50) {
            prop_assert!(records == expected || !matches!(records.last(), Some(Record::End(_))));
        }
    }
}

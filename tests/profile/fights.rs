// Usage: fights mutex|rwlock|condvar|channel [stuck]. As fights.cpp, for Rust's own locks.
use std::sync::{mpsc, Condvar, Mutex, RwLock};
use std::{env, fs, io, thread, time::Duration};

static MUTEX: Mutex<bool> = Mutex::new(false);
static RWLOCK: RwLock<()> = RwLock::new(());
static CONDVAR: Condvar = Condvar::new();

fn sleepers() -> usize {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let states = tasks.map(|task| fs::read_to_string(task.unwrap().path().join("stat")).unwrap());
    states.filter(|stat| stat.contains(") S ")).count()
}

fn want(scene: &str, work: mpsc::Receiver<()>) {
    match scene {
        "mutex" => drop(MUTEX.lock()),
        "rwlock" => drop(RWLOCK.write()),
        "condvar" => drop(CONDVAR.wait_while(MUTEX.lock().unwrap(), |done| !*done)),
        _ => work.recv().unwrap(),
    }
}

fn hold(scene: &str) {
    thread::scope(|scope| {
        let _mutex = (scene == "mutex").then(|| MUTEX.lock());
        let _rwlock = RWLOCK.write();
        let mut senders = vec![];
        while senders.len() < 3 {
            let (sender, receiver) = mpsc::channel();
            senders.push(sender);
            scope.spawn(|| want(scene, receiver));
            while sleepers() < senders.len() {
                thread::sleep(Duration::from_micros(500));
            }
        }
        thread::sleep(Duration::from_millis(30));
        if env::args().count() > 2 {
            println!("ready");
            io::copy(&mut io::stdin(), &mut io::sink()).unwrap();
        }
        for sender in senders {
            sender.send(()).unwrap();
        }
        if scene == "condvar" {
            *MUTEX.lock().unwrap() = true;
            CONDVAR.notify_all();
        }
    });
}

fn main() {
    hold(&env::args().nth(1).unwrap());
}

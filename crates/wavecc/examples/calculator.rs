//! A JIT for a small expression language, which applies a formula of `x` to every element of an array.
//!
//! `cargo run -p wavecc --features simulator --example calculator -- 'if x < 2 then 0 else sqrt(x * x + 9)'`
//!
//! ```text
//! expression = "if" sum "<" sum "then" expression "else" expression
//!            | "let" NAME "=" expression "in" expression
//!            | "repeat" sum "with" NAME "=" expression "do" expression    (each round assigns NAME)
//!            | sum
//! sum        = product { ("+" | "-") product }
//! product    = atom { ("*" | "/") atom }
//! atom       = NUMBER | NAME | "-" atom | "sqrt" atom | "(" expression ")"
//! ```

use wavecc::sim::{Launch, Simulator};
use wavecc::{Compiler, Dim, FloatCC, FunctionBuilder, IntCC, Module, Type, Value, Variable};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Builds as it parses, with no syntax tree.
struct Translator<'a> {
    b: FunctionBuilder<'a>,
    text: &'a str,
    scope: Vec<(&'a str, Variable)>,
}

impl<'a> Translator<'a> {
    /// A word, a number or one other character. It is empty at the end.
    fn peek(&mut self) -> &'a str {
        self.text = self.text.trim_start();
        let word = self.text.find(|c: char| !c.is_alphanumeric() && c != '.').unwrap_or(self.text.len());
        &self.text[..self.text.ceil_char_boundary(word.max(1).min(self.text.len()))]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.text = &self.text[token.len()..];
        token
    }

    fn accept(&mut self, token: &str) -> bool {
        (self.peek() == token).then(|| self.next()).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(format!("expected `{token}` before `{}`", self.text).into()) }
    }

    fn expression(&mut self) -> Result<Value> {
        if self.accept("if") {
            self.choice()
        } else if self.accept("repeat") {
            self.repetition()
        } else if self.accept("let") {
            self.bind("in")?;
            let value = self.expression();
            self.scope.pop();
            value
        } else {
            self.sum()
        }
    }

    /// `NAME = expression`, and the word after it.
    fn bind(&mut self, end: &str) -> Result<Variable> {
        let name = self.next();
        self.expect("=")?;
        let initial = self.expression()?;
        let variable = self.b.variable(initial);
        self.scope.push((name, variable));
        self.expect(end).map(|()| variable)
    }

    fn choice(&mut self) -> Result<Value> {
        let (left, (), right) = (self.sum()?, self.expect("<")?, self.sum()?);
        let (is_less, result) = (self.b.fcmp(FloatCC::Olt, left, right), self.b.variable(left));
        let [if_true, if_false, join] = [(); 3].map(|()| self.b.block());
        self.b.branch(is_less, if_true, if_false);
        for (word, block) in [("then", if_true), ("else", if_false)] {
            self.expect(word)?;
            self.b.switch_to(block);
            let value = self.expression()?;
            self.b.set(result, value);
            self.b.jump(join);
        }
        self.b.switch_to(join);
        Ok(self.b.get(result))
    }

    fn repetition(&mut self) -> Result<Value> {
        let count = self.sum()?;
        let count = self.b.fptosi(count, Type::I32);
        self.expect("with")?;
        let (variable, zero) = (self.bind("do")?, self.b.i32(0));
        let (left, [header, body, after]) = (self.b.variable(count), [(); 3].map(|()| self.b.block()));
        self.b.jump(header);

        self.b.switch_to(header);
        let (rounds, one) = (self.b.get(left), self.b.i32(1));
        let (goes_on, fewer) = (self.b.icmp(IntCC::Sgt, rounds, zero), self.b.sub(rounds, one));
        self.b.set(left, fewer);
        self.b.branch(goes_on, body, after);

        self.b.switch_to(body);
        let value = self.expression()?;
        self.b.set(variable, value);
        self.b.jump(header);

        self.b.switch_to(after);
        self.scope.pop();
        Ok(self.b.get(variable))
    }

    fn sum(&mut self) -> Result<Value> {
        let mut left = self.product()?;
        while let "+" | "-" = self.peek() {
            let (sign, right) = (self.next(), self.product()?);
            left = if sign == "+" { self.b.fadd(left, right) } else { self.b.fsub(left, right) };
        }
        Ok(left)
    }

    fn product(&mut self) -> Result<Value> {
        let mut left = self.atom()?;
        while let "*" | "/" = self.peek() {
            let (sign, right) = (self.next(), self.atom()?);
            left = if sign == "*" { self.b.fmul(left, right) } else { self.b.fdiv(left, right) };
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Value> {
        match self.next() {
            "-" => self.atom().map(|value| self.b.fneg(value)),
            "sqrt" => self.atom().map(|value| self.b.sqrt(value)),
            "(" => self.expression().and_then(|value| self.expect(")").map(|()| value)),
            token => match self.scope.iter().rfind(|(name, _)| *name == token) {
                Some(&(_, variable)) => Ok(self.b.get(variable)),
                None => Ok(self.b.f32(token.parse().map_err(|_| format!("`{token}` is no number or known name"))?)),
            },
        }
    }
}

fn build(formula: &str) -> Result<Module> {
    let mut module = Module::new();
    let (mut b, [data]) = module.kernel("formula", [Type::GLOBAL_PTR]);
    let id = b.global_id(Dim::X);
    let slot = b.element_ptr(Type::F32, data, id);
    let x = b.load(Type::F32, slot);
    let mut translator = Translator { scope: vec![("x", b.variable(x))], b, text: formula };
    let result = translator.expression()?;
    if !translator.peek().is_empty() {
        return Err(format!("`{}` follows the formula", translator.text).into());
    }
    translator.b.store(slot, result);
    translator.b.ret();
    Ok(module)
}

fn apply(compiler: &mut Compiler, formula: &str, data: &mut [f32]) -> Result<()> {
    let object = compiler.compile(build(formula)?)?;
    // The example `hip` shows what takes the simulator's place on a GPU.
    let launch = Launch::new("formula", [data.len() as u32, 1, 1], [64, 1, 1]).buffer(data);
    Simulator::load(object.bytes())?.run(launch)?;
    Ok(())
}

fn main() -> Result<()> {
    let mut compiler = Compiler::new(&"gfx1100".parse()?);
    for formula in std::env::args().skip(1) {
        let mut data = [0.0, 1.0, 2.0, 3.0, 4.0];
        apply(&mut compiler, &formula, &mut data)?;
        println!("{data:?}");
    }
    Ok(())
}

#[test]
fn formulas() {
    let mut compiler = Compiler::new(&"gfx1100".parse().unwrap());
    for (formula, expected) in [
        ("if x < 2 then -1 else sqrt(x * x + 9)", [-1.0, -1.0, 5.0]),
        ("let y = x + 1 in (let y = y * y in y) - y / 2", [0.5, 3.0, 22.5]),
        ("repeat x with power = 1 do power * 3", [1.0, 3.0, 81.0]),
    ] {
        let mut data = [0.0, 1.0, 4.0];
        apply(&mut compiler, formula, &mut data).unwrap();
        assert_eq!(data, expected, "{formula}");
    }
    assert!(["", "x +", "(x", "x y", "é"].iter().all(|formula| build(formula).is_err()));
}

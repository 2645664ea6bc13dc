// Runs a game's compiled predictors. docs/bytecode.md specifies each instruction.
//
// Registers are 64-bit integers, but bigint is slow and nearly every value is small. So a register
// is a double while that is exact. Otherwise the double is NaN, and the value is in `wide`. NaN
// spreads through arithmetic, so one test of a result sends both cases to the exact path.

import { MAX_INSTRUCTIONS, MAX_REGISTERS, OPCODES, PredictionError } from "./program.js";
import { placeOf, readProgram } from "./program.js";

/** @import { Program, Schema } from "./descriptors.js" */
/** @import { Predictor } from "./prediction.js" */
/** @import { Options } from "./program.js" */
/** @import { Row, View } from "./view.js" */

const WORDS_PER_INSTRUCTION = 4;
/** As a mask it changes no address, but shows the compiler that each is inside the code. */
const LAST_INSTRUCTION = (MAX_INSTRUCTIONS - 1) * WORDS_PER_INSTRUCTION;
const MAX_STEPS = 1_000_000;
const EXACT = Number.MAX_SAFE_INTEGER;
/** Below this, the floor of `Math.sqrt` is exact. */
const EXACT_SQUARE = 2 ** 52;
const POWERS = Float64Array.from({ length: 64 }, (_, count) => Number(1n << BigInt(count)));

// Every interpreter works in this memory, since no step interrupts another. An array that is a
// constant of the module is much faster to index than one that is a field, and a word of 16 bits
// needs no bounds check as a register.
const code = new Uint16Array(MAX_INSTRUCTIONS * WORDS_PER_INSTRUCTION);
const registers = new Float64Array(MAX_REGISTERS);
const wide = new BigInt64Array(MAX_REGISTERS);
/** The program whose code and constants are in that memory. @type {Program | null} */
let loaded = null;

/** @type {Record<string, string>} */
const EXPLANATIONS = {
  raised: "it raised an exception",
  overflow: "a result does not fit in 64 bits",
  division: "it divided by zero",
  negative: "it shifted by a negative count, or took the root of a negative number",
  missing: "it used a row or an item that is not there",
  inexact: "a column, an input or an option does not fit in 53 bits",
  endless: "it ran over 1,000,000 instructions in one tick",
};

/** @param {bigint} square */
function squareRoot(square) {
  let root = BigInt(Math.ceil(Math.sqrt(Number(square)))) + 1n;
  while (root * root > square) root--;
  return root;
}

/** Each gives its exact result, or else the fault. @type {Record<string, (x: bigint, y: bigint) => bigint | string>} */
const EXACT_ARITHMETIC = {
  MOVE: (x) => x,
  ADD: (x, y) => x + y,
  SUBTRACT: (x, y) => x - y,
  MULTIPLY: (x, y) => x * y,
  DIVIDE: (x, y) => (y ? x / y - (x % y && x < 0n !== y < 0n ? 1n : 0n) : "division"),
  MODULO: (x, y) => (y ? ((x % y) + y) % y : "division"),
  AND: (x, y) => x & y,
  OR: (x, y) => x | y,
  XOR: (x, y) => x ^ y,
  SHIFT_LEFT: (x, y) => (y < 0n ? "negative" : x << (y < 64n ? y : 64n)),
  SHIFT_RIGHT: (x, y) => (y < 0n ? "negative" : x >> (y < 64n ? y : 64n)),
  MIN: (x, y) => (x < y ? x : y),
  MAX: (x, y) => (x > y ? x : y),
  ABS: (x) => (x < 0n ? -x : x),
  SQRT: (x) => (x < 0n ? "negative" : squareRoot(x)),
};
const EXACT_BY_OPCODE = OPCODES.map((name) => EXACT_ARITHMETIC[name]);

/**
 * A key's number among `count` keys that are in order, counted from 1. It is 0 if it is not there.
 * @param {number} count @param {(position: number) => number | bigint} keyAt @param {number | bigint} key
 */
function search(count, keyAt, key) {
  let low = 0;
  for (let high = count; low < high;) {
    const middle = (low + high) >> 1;
    if (keyAt(middle) < key) low = middle + 1;
    else high = middle;
  }
  return low < count && keyAt(low) === key ? low + 1 : 0;
}

/** @param {number} register */
function exact(register) {
  const value = registers[register];
  return Number.isNaN(value) ? wide[register] : BigInt(value);
}

/** @param {number} register @param {number | bigint} value */
function write(register, value) {
  const rounded = Number(value);
  const isExact = Math.abs(rounded) <= EXACT;
  registers[register] = isExact ? rounded : NaN;
  if (!isExact) wide[register] = BigInt(value);
}

/** @param {Program} program */
function load(program) {
  code.set(program.code);
  program.constants.forEach((value, register) => write(register, value));
  loaded = program;
}

/** One of a program's tables. It has the view's rows during a step. @typedef {{name: string, rows: Row[]}} Table */

/** One of a program's columns. */
class Column {
  /** A scratch column's cells by row number. @type {number[]} */
  values = [];
  /** The step that wrote each of those, since they count only in that step. @type {number[]} */
  steps = [];

  /** @param {Table} table @param {string} name @param {boolean} isScratch */
  constructor(table, name, isScratch) {
    this.table = table;
    // As the key of an object a name is interned, which makes it much faster to find in a row.
    this.name = Object.keys({ [name]: 0 })[0];
    this.isScratch = isScratch;
  }
}

/** Runs one program, a tick at a time, on the rows of a view. */
export class Interpreter {
  #program;
  #options;
  /** @type {Table[]} */
  #tables;
  #columns;
  /** What the step has overwritten: a row, a name and a value for each store. @type {any[]} */
  #undo = [];
  /** @type {Row[]} */
  #jumped = [];
  #steps = 0;

  /**
   * Throws a PredictionError if the schema's program cannot be used.
   * @param {Schema} schema @param {Options} options
   */
  constructor(schema, options) {
    const program = readProgram(schema, options);
    this.#program = program;
    this.#options = program.options.map(({ name, choices }) =>
      choices.length ? choices.indexOf(`${options[name]}`) : Number(options[name]),
    );
    this.#tables = program.tables.map((name) => ({ name, rows: [] }));
    this.#columns = program.columns.map(
      ({ table, name, scratch }) => new Column(this.#tables[table], name, scratch),
    );
  }

  /**
   * Predict one tick, as a `Predictor` does. If the program fails, this throws a PredictionError
   * and leaves the view as it was.
   * @param {View} view @param {number} seat @param {Row} input
   */
  step(view, seat, input) {
    const program = this.#program;
    if (loaded !== program) load(program);
    registers.fill(0, program.constants.length, program.registers);
    for (const table of this.#tables) table.rows = view.tables[table.name];
    this.#steps++;
    const undo = (this.#undo = /** @type {any[]} */ ([]));
    const jumped = (this.#jumped = /** @type {Row[]} */ ([]));
    try {
      this.#run(view.tick, seat, input);
    } catch (error) {
      for (let at = undo.length - 3; at >= 0; at -= 3) undo[at][undo[at + 1]] = undo[at + 2];
      throw error;
    }
    for (const row of jumped) view.markJump?.(row);
  }

  /** A register's value as the last step left it, as a number where that is exact. @param {number} register */
  read(register) {
    const value = registers[register];
    return Number.isNaN(value) ? wide[register] : value + 0;
  }

  /**
   * Run the program until it stops. The cases are literals so that they compile to a jump table.
   * Each unary + keeps `result` unboxed.
   * @param {number} tick @param {number} seat @param {Row} input
   */
  #run(tick, seat, input) {
    const tables = this.#tables;
    const columns = this.#columns;
    let at = 0;
    for (let next = 0, count = 0; count < MAX_STEPS; count++) {
      at = next & LAST_INSTRUCTION;
      next += WORDS_PER_INSTRUCTION;
      const op = code[at];
      const a = code[at + 1];
      const c = code[at + 3];
      const x = registers[code[at + 2]];
      let result = NaN;
      switch (op) {
        case 0: // STOP
          return;
        case 1: // FAIL
          throw this.#fault("raised", at);
        case 2: // MOVE
          result = x;
          break;
        case 3: // ADD
          result = x + registers[c];
          break;
        case 4: // SUBTRACT
          result = x - registers[c];
          break;
        case 5: // MULTIPLY
          result = x * registers[c];
          break;
        case 6: // DIVIDE. A quotient of exact integers never rounds up to the next whole number.
          result = Math.floor(x / registers[c]);
          break;
        case 7: {
          // MODULO
          const y = registers[c];
          result = x % y;
          if (result !== 0 && result < 0 !== y < 0) result += y;
          break;
        }
        case 8: {
          // AND
          const y = registers[c];
          if ((x | 0) === x && (y | 0) === y) result = x & y;
          break;
        }
        case 9: {
          // OR
          const y = registers[c];
          if ((x | 0) === x && (y | 0) === y) result = x | y;
          break;
        }
        case 10: {
          // XOR
          const y = registers[c];
          if ((x | 0) === x && (y | 0) === y) result = x ^ y;
          break;
        }
        case 11: {
          // SHIFT_LEFT
          const y = registers[c];
          if (y >= 0 && y < 64) result = x * POWERS[y | 0];
          break;
        }
        case 12: {
          // SHIFT_RIGHT
          const y = registers[c];
          if (y >= 0 && y < 64) result = Math.floor(x / POWERS[y | 0]);
          break;
        }
        case 13: // MIN
          result = Math.min(x, registers[c]);
          break;
        case 14: // MAX
          result = Math.max(x, registers[c]);
          break;
        case 15: // ABS
          result = Math.abs(x);
          break;
        case 16: // SQRT
          if (x < EXACT_SQUARE) result = Math.floor(Math.sqrt(x));
          break;
        case 17: // JUMP
          next = a * WORDS_PER_INSTRUCTION;
          continue;
        case 18: // JUMP_IF_EQUAL
        case 19: // JUMP_IF_NOT_EQUAL
        case 20: // JUMP_IF_LESS
        case 21: {
          // JUMP_IF_NOT_LESS
          let difference = x - registers[c];
          if (Number.isNaN(difference)) difference = Number(exact(code[at + 2]) - exact(c));
          const holds = op < 20 ? difference === 0 : difference < 0;
          if (holds === (op % 2 === 0)) next = a * WORDS_PER_INSTRUCTION;
          continue;
        }
        case 22: // TICK
          result = +tick;
          break;
        case 23: // SEAT
          result = +seat;
          break;
        case 24: // INPUT
          result = +input[this.#program.inputs[c]];
          break;
        case 25: // OPTION
          result = +this.#options[c];
          break;
        case 26: // COUNT
          result = tables[c].rows.length;
          break;
        case 27: // FIND
          result = +this.#find(tables[c].rows, x);
          break;
        case 28: {
          // LOAD
          const column = columns[c];
          const { rows } = column.table;
          const number = x | 0;
          if (number !== x || number < 1 || number > rows.length) throw this.#fault("missing", at);
          if (!column.isScratch) result = +rows[number - 1][column.name];
          else result = column.steps[number] === this.#steps ? +column.values[number] : 0;
          break;
        }
        case 29: // STORE
          this.#store(columns[c], x, registers[a], at);
          continue;
        case 30: // MARK_JUMP
          this.#jumped.push(this.#row(tables[c], x, at));
          continue;
        case 31: // PICK
          this.#pick(a, x, c, at);
          continue;
        case 32: // SEARCH
          result = +this.#search(c, this.read(code[at + 2]));
          break;
      }
      if (Math.abs(result) <= EXACT) registers[a] = result;
      else this.#runExactly(at);
    }
    throw this.#fault("endless", at);
  }

  /** Run an instruction whose operands or result do not fit in a double. @param {number} at */
  #runExactly(at) {
    const calculate = EXACT_BY_OPCODE[code[at]];
    if (!calculate) throw this.#fault("inexact", at);
    const result = calculate(exact(code[at + 2]), exact(code[at + 3]));
    if (typeof result === "string") throw this.#fault(result, at);
    if (BigInt.asIntN(64, result) !== result) throw this.#fault("overflow", at);
    write(code[at + 1], result);
  }

  /** @param {Table} table @param {number} number @param {number} at */
  #row({ rows }, number, at) {
    if (!(number >= 1 && number <= rows.length)) throw this.#fault("missing", at);
    return rows[(number | 0) - 1];
  }

  /** @param {Column} column @param {number} number @param {number} value @param {number} at */
  #store(column, number, value, at) {
    const row = this.#row(column.table, number, at);
    if (Number.isNaN(value)) throw this.#fault("inexact", at);
    const { name } = column;
    if (column.isScratch) {
      column.values[number | 0] = value;
      column.steps[number | 0] = this.#steps;
    } else if (row[name] !== value) {
      this.#undo.push(row, name, row[name]);
      row[name] = value + 0; // A product may have made it -0.
    }
  }

  /** @param {number} register @param {number} index @param {number} array @param {number} at */
  #pick(register, index, array, at) {
    const { values } = this.#program.arrays[array];
    if (!(index >= 0 && index < values.length)) throw this.#fault("missing", at);
    write(register, values[index | 0]);
  }

  /** @param {Row[]} rows @param {number} id */
  #find(rows, id) {
    return search(rows.length, (position) => rows[position].id, id);
  }

  /** @param {number} array @param {number | bigint} key */
  #search(array, key) {
    const { values } = this.#program.arrays[array];
    return search(values.length, (position) => values[position], key);
  }

  /** @param {string} fault @param {number} at */
  #fault(fault, at) {
    const place = placeOf(this.#program, at / WORDS_PER_INSTRUCTION);
    const why = EXPLANATIONS[fault];
    return new PredictionError(fault, place ? `${place}: ${why}` : why);
  }
}

/**
 * The predictor that came with a schema, or null if none did. Its program is loaded by its first
 * call, so that a refusal is thrown from there as any later failure is.
 * @param {Schema} schema @param {Options} options
 * @returns {Predictor | null}
 */
export function servedPredictor(schema, options) {
  if (!schema.predictor.length) return null;
  /** @type {Interpreter | undefined} */
  let interpreter;
  return (view, seat, input) => {
    interpreter ??= new Interpreter(schema, options);
    interpreter.step(view, seat, input);
  };
}

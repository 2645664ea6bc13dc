using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Text;

namespace Tickwright.Wire
{
    /// <summary>Reads protobuf's encoding. Every method throws ProtocolException for bad input.</summary>
    internal ref struct ProtoReader
    {
        // Two bytes of input can stand for an object of hundreds. So the items of one payload are
        // counted, with a nested message or a map's entry counting as several values.
        private const int MaxValues = 1 << 22;
        private const int ValuesPerMessage = 16;

        private const uint EntryKey = 1 << 3 | 2;
        private const uint EntryString = 2 << 3 | 2;
        private const uint EntryNumber = 2 << 3;

        private static readonly UTF8Encoding StrictUtf8 = new UTF8Encoding(false, throwOnInvalidBytes: true);

        private readonly ReadOnlySpan<byte> _bytes;
        private int _position;
        private int _end; // Of the innermost message or packed list.
        private int _values;

        public ProtoReader(ReadOnlySpan<byte> bytes)
        {
            _bytes = bytes;
            _position = 0;
            _end = bytes.Length;
            _values = 0;
        }

        public bool IsAtEnd => _position == _end;

        public int Remaining => _end - _position;

        public void ReadFields(WireMessage message)
        {
            while (!IsAtEnd)
            {
                message.ReadField(ref this, ReadKey());
            }
        }

        public void ReadMessage(WireMessage message)
        {
            Count(ValuesPerMessage);
            int outerEnd = Enter();
            ReadFields(message);
            _end = outerEnd;
        }

        public ulong ReadUInt64()
        {
            ulong value = 0;
            for (int shift = 0; shift < 64; shift += 7)
            {
                if (IsAtEnd)
                {
                    throw CutShort();
                }
                byte next = _bytes[_position++];
                value |= (ulong)(next & 0x7F) << shift;
                if (next < 0x80)
                {
                    return value;
                }
            }
            throw new ProtocolException("a number is longer than 10 bytes");
        }

        public long ReadSInt64()
        {
            ulong zigzag = ReadUInt64();
            return (long)(zigzag >> 1) ^ -(long)(zigzag & 1);
        }

        public uint ReadUInt32() => (uint)ReadUInt64();

        public int ReadSInt32()
        {
            uint zigzag = ReadUInt32();
            return (int)(zigzag >> 1) ^ -(int)(zigzag & 1);
        }

        public int ReadEnum() => (int)ReadUInt64();

        public bool ReadBool() => ReadUInt64() != 0;

        public ulong ReadFixed64() => BinaryPrimitives.ReadUInt64LittleEndian(Take(8));

        public string ReadString()
        {
            try
            {
                return StrictUtf8.GetString(Take(ReadLength()));
            }
            catch (DecoderFallbackException)
            {
                throw new ProtocolException("a string is not UTF-8");
            }
        }

        public void ReadBytes(Repeated<byte> into)
        {
            into.Clear();
            into.AddRange(Take(ReadLength()));
        }

        public void ReadStringEntry(Dictionary<string, string> map)
        {
            ReadEntry(out string name, out string text, out _);
            map[name] = text;
        }

        public void ReadSInt64Entry(Dictionary<string, long> map)
        {
            ReadEntry(out string name, out _, out ulong zigzag);
            map[name] = (long)(zigzag >> 1) ^ -(long)(zigzag & 1);
        }

        public void ReadUInt32Entry(Dictionary<string, uint> map)
        {
            ReadEntry(out string name, out _, out ulong number);
            map[name] = (uint)number;
        }

        /// <summary>Enters a packed list. Pass the result to NextPacked.</summary>
        public int BeginPacked() => Enter();

        /// <summary>Whether the packed list has another value. If not, the reader leaves the list.</summary>
        public bool NextPacked(int outerEnd)
        {
            if (IsAtEnd)
            {
                _end = outerEnd;
                return false;
            }
            CountValue();
            return true;
        }

        public void CountValue() => Count(1);

        /// <summary>Skips a field that this version does not know.</summary>
        public void Skip(uint key)
        {
            switch (key & 7)
            {
                case 0:
                    ReadUInt64();
                    break;
                case 1:
                    Take(8);
                    break;
                case 2:
                    Take(ReadLength());
                    break;
                case 5:
                    Take(4);
                    break;
                default:
                    throw new ProtocolException($"field {key >> 3} has the unknown wire type {key & 7}");
            }
        }

        public ReadOnlySpan<byte> Take(int count)
        {
            if ((uint)count > (uint)(_end - _position))
            {
                throw CutShort();
            }
            _position += count;
            return _bytes.Slice(_position - count, count);
        }

        private static ProtocolException CutShort() => new ProtocolException("a message is cut short");

        private void ReadEntry(out string name, out string text, out ulong number)
        {
            name = "";
            text = "";
            number = 0;
            Count(ValuesPerMessage);
            int outerEnd = Enter();
            while (!IsAtEnd)
            {
                uint key = ReadKey();
                if (key == EntryKey)
                {
                    name = ReadString();
                }
                else if (key == EntryString)
                {
                    text = ReadString();
                }
                else if (key == EntryNumber)
                {
                    number = ReadUInt64();
                }
                else
                {
                    Skip(key);
                }
            }
            _end = outerEnd;
        }

        private uint ReadKey()
        {
            ulong key = ReadUInt64();
            if (key < 8 || key > uint.MaxValue)
            {
                throw new ProtocolException("a field's number is out of range");
            }
            return (uint)key;
        }

        private int ReadLength()
        {
            ulong length = ReadUInt64();
            return length <= (ulong)(_end - _position) ? (int)length : throw CutShort();
        }

        /// <summary>Narrows the reader to a length-delimited field, and returns the end to go back to.</summary>
        private int Enter()
        {
            int length = ReadLength();
            int outerEnd = _end;
            _end = _position + length;
            return outerEnd;
        }

        private void Count(int values)
        {
            _values += values;
            if (_values > MaxValues)
            {
                throw new ProtocolException("a message has too many items", ErrorCode.TooLarge);
            }
        }
    }
}

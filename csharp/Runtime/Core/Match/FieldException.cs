using Tickwright.Wire;

namespace Tickwright
{
    /// <summary>
    /// There is no such field, or a value does not fit it. The code is <c>InvalidArgument</c> or <c>TooLarge</c>.
    /// </summary>
    public sealed class FieldException : TickwrightException
    {
        internal FieldException(string record, string field, string why, ErrorCode code = ErrorCode.InvalidArgument)
            : base(code, $"{record}.{field} {why}")
        {
            Field = field;
        }

        internal FieldException(CommandReply reply)
            : base(reply.Code, reply.Message)
        {
            Field = reply.Field;
        }

        /// <summary>The field's name in the game's Python.</summary>
        public string Field { get; }
    }
}
